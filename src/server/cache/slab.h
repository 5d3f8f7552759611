#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "server/device/buffers.h"
#include "server/device/memory_budget.h"
#include "server/policy/fair_shared_mutex.h"

namespace offload {

// Where a slab's bytes are: in a buffer on the device, or else in pinned host memory.
struct SlabMemory {
  std::array<MemoryBudget::Reservation, 2> reservations;
  cl::Buffer buffer;
  std::optional<HugeMapping> host;
  std::optional<MemoryPin> pin;
};

// Memory that is carved into chunks, and lives as long as any of them does. It can move between the
// device and the host, so a chunk's address is the slab's id and an offset.
class Slab {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kNoRoom = SIZE_MAX;

  Slab(unsigned id, size_t bytes, std::shared_ptr<const SlabMemory> memory);

  [[nodiscard]] unsigned id() const { return id_; }
  [[nodiscard]] size_t size() const { return size_; }

  size_t take(size_t bytes);
  void give_back(size_t offset, size_t bytes);
  size_t free_bytes();

  // The result stays good to read, even if the slab moves.
  std::shared_ptr<const SlabMemory> memory();
  bool is_on_host() { return memory()->host.has_value(); }
  void move_to(std::shared_ptr<const SlabMemory> memory);

  // OpenCL does not define a write to a buffer that another command queue is using, even in other
  // bytes. So launches and moves share this lock until they have finished, and a writer owns it.
  // Whoever takes several takes them in the order of their ids.
  FairSharedMutex access;
  std::atomic<Clock::time_point> last_read = Clock::now();
  std::atomic<bool> is_closed = false;  // a closed slab's chunks are to be evicted

 private:
  void add_gap(size_t offset, size_t bytes);
  size_t remove_gap(size_t offset);

  unsigned id_;
  size_t size_;
  std::mutex mutex_;
  std::shared_ptr<const SlabMemory> memory_;
  size_t free_bytes_ = 0;
  std::map<size_t, size_t> gaps_;                // the gaps' sizes, by their offsets
  std::set<std::pair<size_t, size_t>> by_size_;  // the gaps as pairs of a size and an offset
};

class Allocation {
 public:
  Allocation(std::shared_ptr<Slab> slab, size_t offset, size_t bytes)
      : slab_(std::move(slab)), offset_(offset), bytes_(bytes) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() { slab_->give_back(offset_, bytes_); }

  [[nodiscard]] Slab& slab() const { return *slab_; }
  [[nodiscard]] size_t offset() const { return offset_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

  // Gives up the allocation's first bytes to the result.
  std::shared_ptr<Allocation> split_off(size_t bytes) {
    auto front = std::make_shared<Allocation>(slab_, offset_, bytes);
    offset_ += bytes;
    bytes_ -= bytes;
    return front;
  }

 private:
  std::shared_ptr<Slab> slab_;
  size_t offset_;
  size_t bytes_;
};

}  // namespace offload
