#include "server/cache/arena.h"

#include <algorithm>
#include <thread>

namespace offload {
namespace {

// A new slab is as large as all before it, within these shares of the budget. Ten then fill it.
constexpr size_t kSmallestSlabShare = 64;
constexpr size_t kLargestSlabShare = 6;
constexpr size_t kSmallestSlab = size_t{64} << 20;
// Pinning a larger slab would hold up the scan that needs it.
constexpr size_t kLargestHostSlab = size_t{256} << 20;

constexpr std::chrono::seconds kJustNow(4);
// A slab makes way for one that is read only after this long, so two do not keep changing places.
constexpr std::chrono::seconds kLongAgo(15);
// A launch that still reads the slab's former memory ends within this time.
constexpr std::chrono::seconds kLongestRead(1);

bool was_read_within(const Slab& slab, std::chrono::seconds time) {
  return Slab::Clock::now() - slab.last_read.load() < time;
}

}  // namespace

Arena::Arena(cl::Context context, const cl::Device& device, MemoryBudget& device_memory,
             size_t largest_buffer)
    : context_(std::move(context)),
      queue_(context_, device),
      largest_buffer_(largest_buffer),
      device_memory_(device_memory),
      slabs_(1) {}

void Arena::set_budgets(size_t cache_bytes, size_t overflow_bytes) {
  cache_.set_limit(cache_bytes);
  overflow_.set_limit(overflow_bytes);
}

Arena::Slabs Arena::slabs() const {
  const std::lock_guard lock(mutex_);
  Slabs living;
  for (const std::weak_ptr<Slab>& slot : slabs_) {
    if (std::shared_ptr<Slab> slab = slot.lock()) living.push_back(std::move(slab));
  }
  return living;
}

Arena::Slabs Arena::open_slabs(bool is_host) const {
  std::multimap<Slab::Clock::time_point, std::shared_ptr<Slab>> by_age;
  for (const auto& slab : slabs()) {
    if (!slab->is_closed && slab->is_on_host() == is_host) by_age.emplace(slab->last_read, slab);
  }
  Slabs found;
  for (const auto& [time, slab] : by_age) found.push_back(slab);
  return found;
}

size_t Arena::room_on_device() const {
  const size_t count = std::ranges::count_if(slabs(), std::not_fn(&Slab::is_on_host));
  return count < kMaxDeviceSlabs ? std::min(cache_.room(), device_memory_.room()) : 0;
}

bool Arena::has_room() const {
  size_t bytes = room_on_device() + overflow_.room();
  for (const auto& slab : slabs()) bytes += slab->is_closed ? 0 : slab->free_bytes();
  return bytes > std::max(kSmallestSlab / 4, cache_.limit() / 16);
}

std::shared_ptr<const SlabMemory> Arena::on_device(size_t bytes) {
  if (bytes > room_on_device()) return nullptr;
  auto memory = std::make_shared<SlabMemory>();
  memory->reservations = {cache_.reserve(bytes), device_memory_.reserve(bytes)};
  if (std::ranges::count(memory->reservations, nullptr) != 0) return nullptr;
  memory->buffer = make_buffer(context_, CL_MEM_READ_ONLY, bytes);
  return memory;
}

std::shared_ptr<const SlabMemory> Arena::on_host(size_t bytes,
                                                 MemoryBudget::Reservation reservation) {
  if (!reservation) return nullptr;
  auto memory = std::make_shared<SlabMemory>();
  memory->reservations[0] = std::move(reservation);
  memory->pin.emplace(queue_, memory->host.emplace(bytes).bytes());
  return memory;
}

std::shared_ptr<Allocation> Arena::allocate(size_t bytes) {
  for (const bool overflows : {false, true}) {
    for (const auto& slab : slabs()) {
      const size_t offset = slab->is_on_host() == overflows ? slab->take(bytes) : Slab::kNoRoom;
      if (offset != Slab::kNoRoom) return std::make_shared<Allocation>(slab, offset, bytes);
    }
    if (auto allocation = allocate_in_new_slab(bytes, overflows)) return allocation;
  }
  return nullptr;
}

std::shared_ptr<Allocation> Arena::allocate_in_new_slab(size_t bytes, bool overflows) {
  const size_t usual = std::max({std::min(kSmallestSlab, cache_.limit()), bytes,
                                 std::clamp(cache_.used(), cache_.limit() / kSmallestSlabShare,
                                            cache_.limit() / kLargestSlabShare)});
  const size_t room = overflows ? std::min(kLargestHostSlab, overflow_.room()) : room_on_device();
  const size_t size = std::min({usual, room, largest_buffer_});
  // A sliver that intermediate results have left would use up one of the few slabs.
  const bool is_sliver =
      !overflows && size < std::min(usual / 2, cache_.room()) && size < largest_buffer_;
  if (size < bytes || is_sliver) return nullptr;

  const std::lock_guard growing(growing_);
  auto memory = overflows ? on_host(size, overflow_.reserve(size)) : on_device(size);
  if (!memory) return nullptr;
  const std::lock_guard lock(mutex_);
  auto slot =
      std::find_if(slabs_.begin() + 1, slabs_.end(), std::mem_fn(&std::weak_ptr<Slab>::expired));
  if (slot == slabs_.end()) slot = slabs_.emplace(slot);
  auto slab = std::make_shared<Slab>(slot - slabs_.begin(), size, std::move(memory));
  *slot = slab;
  return std::make_shared<Allocation>(slab, slab->take(bytes), bytes);
}

// Returns once the former memory is free, or has been waited for long enough.
bool Arena::move(Slab& slab, std::shared_ptr<const SlabMemory> target) {
  if (!target) return false;
  std::weak_ptr<const SlabMemory> former;
  {
    const std::shared_lock reading(slab.access);
    const std::shared_ptr<const SlabMemory> source = slab.memory();
    if (target->host) {
      queue_.enqueueReadBuffer(source->buffer, CL_TRUE, 0, slab.size(),
                               target->host->bytes().data());
    } else {
      queue_.enqueueWriteBuffer(target->buffer, CL_TRUE, 0, slab.size(),
                                source->host.value().bytes().data());
      queue_.finish();
    }
    former = source;
    slab.move_to(std::move(target));
  }
  for (const auto start = Slab::Clock::now();
       !former.expired() && Slab::Clock::now() - start < kLongestRead;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return true;
}

bool Arena::give_way() {
  const std::lock_guard growing(growing_);
  return std::ranges::any_of(open_slabs(false), [&](const auto& slab) {
    return move(*slab, on_host(slab->size(), overflow_.reserve(slab->size())));
  });
}

bool Arena::wants_room() const {
  const Slabs overflowed = open_slabs(true);
  return !overflowed.empty() && was_read_within(*overflowed.back(), kJustNow);
}

void Arena::meet_budget(bool is_host) {
  const Slabs open = open_slabs(is_host);
  size_t left = (is_host ? overflow_ : cache_).limit();
  for (auto slab = open.rbegin(); slab != open.rend(); ++slab) {
    const size_t size = (*slab)->size();
    if (size <= left) {
      left -= size;
    } else if (is_host || !move(**slab, on_host(size, overflow_.reserve(size)))) {
      (*slab)->is_closed = true;
    }
  }
}

// The host has two slabs for a moment, if they change places.
void Arena::promote(Slab& slab) {
  if (slab.size() > cache_.limit()) return;
  for (const auto& other : open_slabs(false)) {
    if (slab.size() <= room_on_device() || was_read_within(*other, kLongAgo) ||
        other->size() > overflow_.room() + slab.size())
      break;
    move(*other, on_host(other->size(), overflow_.overdraw(other->size())));
  }
  move(slab, on_device(slab.size()));
}

void Arena::rebalance() {
  const std::lock_guard growing(growing_);
  meet_budget(false);
  const Slabs overflowed = open_slabs(true);
  for (auto slab = overflowed.rbegin();
       slab != overflowed.rend() && was_read_within(**slab, kJustNow); ++slab)
    promote(**slab);
  meet_budget(true);
}

}  // namespace offload
