#pragma once

#include <atomic>
#include <optional>

#include "heap/segments.h"

namespace offload {

// Hands out every `stride`-th segment from `first`, each to one process.
class SegmentQueue {
 public:
  SegmentQueue(SegmentNumber first, SegmentNumber end, uint32_t stride,
               std::atomic<uint32_t>* shared_turn)
      : first_(first), end_(end), stride_(stride), shared_turn_(shared_turn) {}

  std::optional<SegmentNumber> claim() {
    const uint64_t turn = shared_turn_ != nullptr ? shared_turn_->fetch_add(1) : turn_++;
    const uint64_t segment = first_ + turn * stride_;
    return segment < end_ ? std::optional<SegmentNumber>(segment) : std::nullopt;
  }

 private:
  SegmentNumber first_;
  SegmentNumber end_;
  uint32_t stride_;
  std::atomic<uint32_t>* shared_turn_;  // null in a serial scan
  uint32_t turn_ = 0;
};

}  // namespace offload
