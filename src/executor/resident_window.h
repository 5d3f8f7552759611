#pragma once

#include <span>
#include <vector>

#include "client/connection.h"
#include "heap/page_reader.h"
#include "heap/segments.h"

namespace offload {

// What the server has pinned for a run of segments. A run is bounded, and so is a scan's memory.
class ResidentWindow {
 public:
  ResidentWindow() = default;
  // Starts at `first`. The connection has a scan open, and no reply outstanding.
  ResidentWindow(Connection& connection, const HeapScan& heap, SegmentNumber first,
                 std::vector<ColumnRange> ranges, bool keeps_earlier = false);

  [[nodiscard]] SegmentNumber end() const { return first_ + states_.size(); }
  [[nodiscard]] const SegmentState& state(SegmentNumber segment) const {
    return states_.at(segment - first_);
  }
  [[nodiscard]] std::span<const Offer> offers() const { return offers_; }
  [[nodiscard]] bool has_room() const { return has_room_; }
  [[nodiscard]] std::span<const Offer> offers(SegmentNumber segment) const;
  [[nodiscard]] PieceHandle handle(const Offer& offer) const {
    return first_handle_ + (&offer - offers_.data());
  }

 private:
  SegmentNumber first_ = 0;
  PieceHandle first_handle_ = 0;
  std::vector<SegmentState> states_;
  std::vector<Offer> offers_;
  bool has_room_ = true;
};

// It changes nothing on the server.
uint64_t count_current_pages(Connection& connection, const std::string& device,
                             const HeapScan& heap, const CachedTable& table);

}  // namespace offload
