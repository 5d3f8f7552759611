#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "heap/segments.h"

namespace offload {

// How a scan's segments are dealt out.
struct SegmentDeal {
  std::span<const uint8_t>
      owners;  // see assign_segments; the first device has any that are missing
  std::atomic<uint32_t>* shared_turns = nullptr;  // one for each device, in a parallel scan
};

// Hands out one device's segments from `first` on, each to one process.
class SegmentQueue {
 public:
  SegmentQueue(SegmentNumber first, SegmentNumber end, SegmentDeal deal, uint8_t device)
      : first_(first), end_(end), deal_(deal), device_(device) {}

  std::optional<SegmentNumber> claim() {
    for (;;) {
      const uint64_t segment =
          uint64_t{first_} +
          (deal_.shared_turns != nullptr ? deal_.shared_turns[device_]++ : turn_++);
      if (segment >= end_) return std::nullopt;
      if ((segment < deal_.owners.size() ? deal_.owners[segment] : 0) == device_) return segment;
    }
  }

 private:
  SegmentNumber first_;
  SegmentNumber end_;
  SegmentDeal deal_;
  uint8_t device_;
  uint32_t turn_ = 0;
};

}  // namespace offload
