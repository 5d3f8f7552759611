#include "server/device/scratch.h"

#include <algorithm>
#include <bit>

#include "server/device/buffers.h"

namespace offload {
namespace {

constexpr size_t kSmallestBytes = 4096;
// Larger buffers come in four sizes for each power of two, since they could waste much of a budget.
constexpr size_t kLargeBytes = size_t{1} << 20;

size_t size_class(size_t bytes) {
  if (bytes <= kLargeBytes) return std::bit_ceil(std::max(bytes, kSmallestBytes));
  const size_t step = std::bit_floor(bytes) / 4;
  return (bytes + step - 1) / step * step;
}

}  // namespace

Scratch ScratchPool::take(size_t bytes) {
  const size_t most = largest();
  if (bytes > most) throw TooLarge{};
  bytes = std::min(most, size_class(bytes));
  std::optional<ScratchBuffer> memory = reuse(bytes);
  if (!memory) {
    MemoryBudget::Reservation reservation = reserve(bytes);
    memory = {make_buffer(context_, CL_MEM_READ_WRITE, bytes), bytes, std::move(reservation)};
    allocated_ += bytes;
  }
  return {new ScratchBuffer(std::move(*memory)), [this](const ScratchBuffer* lent) {
            const std::unique_ptr<const ScratchBuffer> owner(lent);
            const std::lock_guard lock(mutex_);
            idle_.emplace(lent->bytes, Idle{*lent, std::chrono::steady_clock::now()});
          }};
}

Scratch ScratchPool::take_anyway(size_t bytes) {
  return std::make_shared<ScratchBuffer>(ScratchBuffer{
      make_buffer(context_, CL_MEM_READ_WRITE, bytes), bytes, budget_.overdraw(bytes)});
}

std::optional<ScratchBuffer> ScratchPool::reuse(size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto fitting = idle_.lower_bound(bytes);
  if (fitting == idle_.end() || fitting->first > bytes + bytes / 2) return std::nullopt;
  return idle_.extract(fitting).mapped().memory;
}

MemoryBudget::Reservation ScratchPool::reserve(size_t bytes) {
  for (;;) {
    if (MemoryBudget::Reservation reservation = budget_.reserve(bytes)) return reservation;
    std::unique_lock lock(mutex_);
    if (!idle_.empty()) {
      allocated_ -= idle_.extract(std::prev(idle_.end())).key();
      continue;
    }
    lock.unlock();
    if (bytes > budget_.room() + reclaimable_() || !reclaim_()) throw TooLarge{};
  }
}

size_t ScratchPool::available() {
  size_t bytes = budget_.room() + reclaimable_();
  const std::lock_guard lock(mutex_);
  for (const auto& [size, idle] : idle_) bytes += size;
  return bytes;
}

void ScratchPool::free_idle(std::chrono::seconds idle_for) {
  const std::lock_guard lock(mutex_);
  const auto cutoff = std::chrono::steady_clock::now() - idle_for;
  std::erase_if(idle_, [&](const auto& entry) {
    const bool is_old = entry.second.since < cutoff;
    allocated_ -= is_old ? entry.first : 0;
    return is_old;
  });
}

}  // namespace offload
