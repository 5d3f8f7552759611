#include "server/cache/slab.h"

namespace offload {

Slab::Slab(unsigned id, size_t bytes, std::shared_ptr<const SlabMemory> memory)
    : id_(id), size_(bytes), memory_(std::move(memory)) {
  add_gap(0, bytes);
}

void Slab::add_gap(size_t offset, size_t bytes) {
  if (bytes == 0) return;
  gaps_.emplace(offset, bytes);
  by_size_.emplace(bytes, offset);
  free_bytes_ += bytes;
}

// Returns the gap's size, or 0 if no gap starts there.
size_t Slab::remove_gap(size_t offset) {
  const auto gap = gaps_.extract(offset);
  if (!gap) return 0;
  by_size_.erase({gap.mapped(), offset});
  free_bytes_ -= gap.mapped();
  return gap.mapped();
}

size_t Slab::take(size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto best = by_size_.lower_bound({bytes, 0});
  if (best == by_size_.end() || is_closed) return kNoRoom;
  const size_t offset = best->second;
  add_gap(offset + bytes, remove_gap(offset) - bytes);
  return offset;
}

void Slab::give_back(size_t offset, size_t bytes) {
  if (bytes == 0) return;
  const std::lock_guard lock(mutex_);
  bytes += remove_gap(offset + bytes);
  if (const auto after = gaps_.lower_bound(offset); after != gaps_.begin()) {
    if (const auto [start, size] = *std::prev(after); start + size == offset) {
      bytes += remove_gap(start);
      offset = start;
    }
  }
  add_gap(offset, bytes);
}

size_t Slab::free_bytes() {
  const std::lock_guard lock(mutex_);
  return free_bytes_;
}

std::shared_ptr<const SlabMemory> Slab::memory() {
  const std::lock_guard lock(mutex_);
  return memory_;
}

void Slab::move_to(std::shared_ptr<const SlabMemory> memory) {
  const std::lock_guard lock(mutex_);
  memory_.swap(memory);
}

}  // namespace offload
