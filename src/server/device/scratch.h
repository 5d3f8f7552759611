#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "server/device/opencl.h"

namespace offload {

// A relation or an index cannot have the memory that it needs, or is beyond the device in another
// way.
struct TooLarge {
  const char* reason = "an intermediate result does not fit the device";
};

struct ScratchBuffer {
  cl::Buffer buffer;
  size_t bytes;
};

// Goes back to its pool when it is let go.
using Scratch = std::shared_ptr<const ScratchBuffer>;

// Device memory for what queries compute, within a budget. Buffers are reused, because making a
// large one takes longer than a query.
class ScratchPool {
 public:
  ScratchPool(cl::Context context, size_t budget, size_t largest_buffer)
      : context_(std::move(context)),
        budget_(budget),
        largest_(std::min(largest_buffer, budget / 2)) {}

  // Throws TooLarge.
  Scratch take(size_t bytes);
  [[nodiscard]] size_t largest() const { return largest_; }
  void free_idle();
  size_t allocated() {
    const std::lock_guard lock(mutex_);
    return allocated_;
  }

 private:
  struct Idle {
    cl::Buffer buffer;
    std::chrono::steady_clock::time_point since;
  };

  cl::Context context_;
  size_t budget_;
  size_t largest_;
  std::mutex mutex_;
  size_t allocated_ = 0;
  std::multimap<size_t, Idle> idle_;
};

}  // namespace offload
