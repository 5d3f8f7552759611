#pragma once

#include <span>
#include <vector>

#include "pg/client/connection.h"
#include "pg/sources/page_reader.h"
#include "pg/sources/segments.h"

namespace offload {

// What the server has pinned for a run of segments. A run is bounded, and so is a scan's memory.
class ResidentWindow {
 public:
  ResidentWindow() = default;
  // Starts at `first`, and fills in the request's runs. The connection has a scan open, and no
  // reply outstanding.
  ResidentWindow(Connection& connection, const HeapScan& heap, SegmentNumber first,
                 FindResident request = {});

  [[nodiscard]] SegmentNumber end() const { return end_; }
  [[nodiscard]] SegmentState state(SegmentNumber segment) const;
  [[nodiscard]] const Offers& found() const { return found_; }
  // A segment is part of a stretch, or has offers, or neither.
  [[nodiscard]] const Stretch* stretch(SegmentNumber segment) const;
  [[nodiscard]] std::span<const Offer> offers(SegmentNumber segment) const;
  [[nodiscard]] PieceHandle handle(const Offer& offer) const {
    return found_.first_piece + (&offer - found_.offers.data());
  }
  [[nodiscard]] StretchHandle handle(const Stretch& stretch) const {
    return found_.first_stretch + (&stretch - found_.stretches.data());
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
