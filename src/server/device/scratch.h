#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "protocol/messages.h"
#include "server/device/memory_budget.h"
#include "server/device/opencl.h"

namespace offload {

// A relation or an index cannot have the memory that it needs, or is beyond the device in another
// way.
struct TooLarge {
  const char* reason = kDoesNotFit;
};

struct ScratchBuffer {
  cl::Buffer buffer;
  size_t bytes;
  MemoryBudget::Reservation reservation;
};

// A scratch buffer goes back to its pool when it is let go.
using Scratch = std::shared_ptr<const ScratchBuffer>;

// Device memory for what queries compute, within the budget that it shares with the cache. Buffers
// are reused, because making a large one takes longer than a query.
class ScratchPool {
 public:
  // `reclaimable` says how much of the budget the cache could give up, and `reclaim` has it give up
  // some, or returns false.
  ScratchPool(cl::Context context, MemoryBudget& budget, size_t largest_buffer,
              std::function<size_t()> reclaimable, std::function<bool()> reclaim)
      : context_(std::move(context)),
        budget_(budget),
        largest_buffer_(largest_buffer),
        reclaimable_(std::move(reclaimable)),
        reclaim_(std::move(reclaim)) {}

  // Throws TooLarge.
  Scratch take(size_t bytes);
  // Takes the little memory without which a scan cannot go on. It may exceed the budget.
  Scratch take_anyway(size_t bytes);
  [[nodiscard]] size_t largest() const { return std::min(largest_buffer_, budget_.limit() / 2); }
  // Returns about how much more could be taken now.
  size_t available();
  void free_idle(std::chrono::seconds idle_for);
  [[nodiscard]] size_t allocated() const { return allocated_; }

 private:
  struct Idle {
    ScratchBuffer memory;
    std::chrono::steady_clock::time_point since;
  };

  std::optional<ScratchBuffer> reuse(size_t bytes);
  MemoryBudget::Reservation reserve(size_t bytes);

  cl::Context context_;
  MemoryBudget& budget_;
  size_t largest_buffer_;
  std::function<size_t()> reclaimable_;
  std::function<bool()> reclaim_;
  std::mutex mutex_;
  std::atomic<size_t> allocated_ = 0;
  std::multimap<size_t, Idle> idle_;
};

}  // namespace offload
