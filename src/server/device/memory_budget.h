#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

namespace offload {

// A limit on memory that several users share.
class MemoryBudget {
 public:
  // A reservation gives its bytes back when it is let go.
  using Reservation = std::shared_ptr<const void>;

  // What is reserved stays so, even above a lower limit.
  void set_limit(size_t bytes) { limit_ = bytes; }
  [[nodiscard]] size_t limit() const { return limit_; }
  [[nodiscard]] size_t used() const { return used_; }
  [[nodiscard]] size_t room() const {
    const size_t taken = used();
    return std::max(limit(), taken) - taken;
  }

  // Returns null if there is no room.
  Reservation reserve(size_t bytes) { return reserve_within(bytes, limit()); }
  Reservation overdraw(size_t bytes) { return reserve_within(bytes, SIZE_MAX); }

 private:
  Reservation reserve_within(size_t bytes, size_t most) {
    for (size_t before = used_; before + bytes <= most;) {
      if (used_.compare_exchange_weak(before, before + bytes))
        return {this, [this, bytes](const void*) { used_ -= bytes; }};
    }
    return nullptr;
  }

  std::atomic<size_t> limit_ = 0;
  std::atomic<size_t> used_ = 0;
};

}  // namespace offload
