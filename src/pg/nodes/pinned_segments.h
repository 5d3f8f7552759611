#pragma once

#include <span>
#include <vector>

#include "pg/client/connection.h"
#include "pg/sources/page_reader.h"
#include "pg/sources/segments.h"

namespace offload {

// What the server has pinned for a run of segments. A run is bounded, and so is a scan's memory.
class PinnedSegments {
 public:
  PinnedSegments() = default;
  // Starts at `first`, and fills in the request's runs. The connection has a scan open, and no
  // reply outstanding.
  PinnedSegments(Connection& connection, const HeapScan& heap, SegmentNumber first,
                 FindResident request = {});

  [[nodiscard]] SegmentNumber end() const { return end_; }
  [[nodiscard]] SegmentState state(SegmentNumber segment) const;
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
  std::vector<SegmentRun> runs_;
  Offers found_;
};

// It changes nothing on the server.
uint64_t count_current_pages(Connection& connection, const std::string& device,
                             const HeapScan& heap, const CachedTable& table);

}  // namespace offload
