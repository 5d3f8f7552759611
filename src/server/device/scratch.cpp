#include "server/device/scratch.h"

#include <algorithm>
#include <bit>

#include "server/device/buffers.h"

namespace offload {
namespace {

constexpr size_t kSmallestBytes = 4096;
constexpr auto kScratchIdleTime = std::chrono::seconds(60);

}  // namespace

Scratch ScratchPool::take(size_t bytes) {
  if (bytes > largest_) throw TooLarge{};
  bytes = std::min(largest_, std::bit_ceil(std::max(bytes, kSmallestBytes)));

  std::unique_lock lock(mutex_);
  cl::Buffer buffer;
  if (const auto idle = idle_.extract(bytes)) {
    buffer = idle.mapped().buffer;
  } else {
    while (allocated_ + bytes > budget_ && !idle_.empty())
      allocated_ -= idle_.extract(std::prev(idle_.end())).key();
    if (allocated_ + bytes > budget_) throw TooLarge{};
    buffer = make_buffer(context_, CL_MEM_READ_WRITE, bytes);
    allocated_ += bytes;
  }
  lock.unlock();
  return {new ScratchBuffer{buffer, bytes}, [this](const ScratchBuffer* lent) {
            const std::unique_ptr<const ScratchBuffer> owner(lent);
            const std::lock_guard relock(mutex_);
            idle_.emplace(lent->bytes, Idle{lent->buffer, std::chrono::steady_clock::now()});
          }};
}

void ScratchPool::free_idle() {
  const std::lock_guard lock(mutex_);
  const auto cutoff = std::chrono::steady_clock::now() - kScratchIdleTime;
  std::erase_if(idle_, [&](const auto& entry) {
    const bool is_old = entry.second.since < cutoff;
    allocated_ -= is_old ? entry.first : 0;
    return is_old;
  });
}

}  // namespace offload
