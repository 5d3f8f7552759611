#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "columns/page_set.h"
#include "pg/client/connection.h"
#include "pg/sources/table_changes.h"

namespace offload {

// What the server has pinned for a run of segments. A run is bounded, and so is a scan's memory.
class PinnedSegments {
 public:
  PinnedSegments() = default;
  // Pins the request's first segments. The connection has added the table, with the finder's
  // position, and has no reply outstanding.
  PinnedSegments(Connection& connection, ChangeFinder& changes, FindResident request);

  [[nodiscard]] SegmentNumber end() const { return end_; }
  [[nodiscard]] const Offers& found() const { return found_; }
  // A segment is part of a segment range, or has offers, or neither.
  [[nodiscard]] const SegmentRange* segment_range(SegmentNumber segment) const;
  [[nodiscard]] std::span<const Offer> offers(SegmentNumber segment) const;
  [[nodiscard]] RowGroupHandle handle(const Offer& offer) const {
    return found_.first_row_group + (&offer - found_.offers.data());
  }
  [[nodiscard]] SegmentRangeHandle handle(const SegmentRange& segment_range) const {
    return found_.first_segment_range + (&segment_range - found_.segment_ranges.data());
  }

 private:
  SegmentNumber end_ = 0;
  Offers found_;
};

// What a device has of a table with all its columns. Finding out reads no page's rows.
struct Holdings {
  std::vector<uint32_t> pages;  // the number of pages that the device has of each segment
  bool has_room = true;

  [[nodiscard]] uint64_t total() const {
    return std::accumulate(pages.begin(), pages.end(), uint64_t{0});
  }
};
Holdings find_holdings(Connection& connection, const std::string& device, const HeapScan& heap,
                       CachedTable table);

}  // namespace offload
