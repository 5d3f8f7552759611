#include "server/cache/arena.h"

#include <algorithm>
#include <functional>

#include "server/device/buffers.h"

namespace offload {
namespace {

constexpr size_t kSmallestSlab = size_t{64} << 20;

}  // namespace

Slab::Slab(const cl::Context& context, unsigned memory, size_t bytes)
    : buffer_(make_buffer(context, CL_MEM_READ_ONLY, bytes)),
      memory_(memory),
      size_(bytes),
      gaps_{{0, bytes}} {}

size_t Slab::take(size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto gap =
      std::ranges::find_if(gaps_, [&](const auto& entry) { return entry.second >= bytes; });
  if (gap == gaps_.end()) return kNoRoom;
  const auto [offset, size] = *gap;
  gaps_.erase(gap);
  if (size > bytes) gaps_[offset + bytes] = size - bytes;
  return offset;
}

void Slab::give_back(size_t offset, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (const auto after = gaps_.extract(offset + bytes)) bytes += after.mapped();
  const auto gap = gaps_.emplace(offset, bytes).first;
  if (gap == gaps_.begin()) return;
  if (const auto before = std::prev(gap); before->first + before->second == offset) {
    before->second += bytes;
    gaps_.erase(gap);
  }
}

size_t Slab::free_bytes() {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const auto& [offset, size] : gaps_) bytes += size;
  return bytes;
}

size_t Arena::reserved_bytes() const {
  size_t bytes = 0;
  for (const std::weak_ptr<Slab>& slot : slabs_) {
    if (const std::shared_ptr<Slab> slab = slot.lock()) bytes += slab->size();
  }
  return bytes;
}

bool Arena::has_room() const {
  const bool may_grow =
      std::any_of(slabs_.begin() + 1, slabs_.end(), std::mem_fn(&std::weak_ptr<Slab>::expired));
  size_t bytes = may_grow ? budget_ - std::min(budget_, reserved_bytes()) : 0;
  for (const std::weak_ptr<Slab>& slot : slabs_) {
    if (const std::shared_ptr<Slab> slab = slot.lock()) bytes += slab->free_bytes();
  }
  return bytes > std::max(kSmallestSlab / 4, budget_ / 16);
}

std::shared_ptr<Allocation> Arena::allocate(size_t bytes) {
  const unsigned excess = memories_over_budget();
  for (const std::weak_ptr<Slab>& slot : slabs_) {
    const std::shared_ptr<Slab> slab = slot.lock();
    if (!slab || (excess >> slab->memory() & 1) != 0) continue;
    if (const size_t offset = slab->take(bytes); offset != Slab::kNoRoom) {
      return std::make_shared<Allocation>(slab, offset, bytes);
    }
  }
  const std::shared_ptr<Slab> slab = add_slab(bytes);
  return slab ? std::make_shared<Allocation>(slab, slab->take(bytes), bytes) : nullptr;
}

std::shared_ptr<Slab> Arena::add_slab(size_t at_least) {
  size_t reserved = 0;
  unsigned vacant = 0;
  for (unsigned memory = kMemories - 1; memory > 0; --memory) {
    const std::shared_ptr<Slab> slab = slabs_[memory].lock();
    reserved += slab ? slab->size() : 0;
    vacant = slab ? vacant : memory;
  }
  const size_t wanted = std::max({kSmallestSlab, budget_ >> (kMemories - 3), reserved});
  const size_t size = std::min({wanted, budget_ - std::min(budget_, reserved), largest_buffer_});
  if (vacant == 0 || size < at_least) return nullptr;
  auto slab = std::make_shared<Slab>(context_, vacant, size);
  slabs_[vacant] = slab;
  return slab;
}

unsigned Arena::memories_over_budget() const {
  unsigned excess = 0;
  size_t left = budget_;
  for (const std::weak_ptr<Slab>& slot : slabs_) {
    const std::shared_ptr<Slab> slab = slot.lock();
    if (slab && slab->size() > left) {
      excess |= 1U << slab->memory();
    } else if (slab) {
      left -= slab->size();
    }
  }
  return excess;
}

std::array<cl::Buffer, kMemories> Arena::buffers() const {
  std::array<cl::Buffer, kMemories> found;
  for (const std::weak_ptr<Slab>& slot : slabs_) {
    if (const std::shared_ptr<Slab> slab = slot.lock()) found[slab->memory()] = slab->buffer();
  }
  return found;
}

}  // namespace offload
