#pragma once

#include <vector>

#include "server/cache/slab.h"
#include "server/exec/kernel_interface.h"

namespace offload {

// Memory for resident chunks, within its budgets. A kernel can reach only the buffers that are its
// arguments, so the device has few slabs. What does not fit there overflows to slabs on the host.
class Arena {
 public:
  // The first memory of a kernel is the stream, and the last has what comes from the host.
  static constexpr size_t kMaxDeviceSlabs = kMemories - 2;

  // `device_memory` is shared with intermediate results.
  Arena(cl::Context context, const cl::Device& device, MemoryBudget& device_memory,
        size_t largest_buffer);

  void set_budgets(size_t cache_bytes, size_t overflow_bytes);

  // Returns null if the budgets have no room.
  std::shared_ptr<Allocation> allocate(size_t bytes);

  // Moves the slab that was read longest ago to the host. Returns false if none can move.
  bool give_way();
  [[nodiscard]] size_t movable_bytes() const { return std::min(cache_.used(), overflow_.room()); }
  // Returns whether a slab on the host has been read lately.
  [[nodiscard]] bool wants_room() const;
  // Meets lowered budgets by moving or closing slabs, and brings those that are read to the device.
  void rebalance();

  // The slabs are in the order of their ids.
  [[nodiscard]] std::vector<std::shared_ptr<Slab>> slabs() const;
  [[nodiscard]] size_t device_bytes() const { return cache_.used(); }
  [[nodiscard]] size_t overflow_bytes() const { return overflow_.used(); }
  // Returns whether a segment of a few columns would fit.
  [[nodiscard]] bool has_room() const;

 private:
  using Slabs = std::vector<std::shared_ptr<Slab>>;

  // The slab that was read longest ago comes first.
  [[nodiscard]] Slabs open_slabs(bool is_host) const;
  [[nodiscard]] size_t room_on_device() const;
  // on_device and on_host return null if there is no room.
  std::shared_ptr<const SlabMemory> on_device(size_t bytes);
  std::shared_ptr<const SlabMemory> on_host(size_t bytes, MemoryBudget::Reservation reservation);
  std::shared_ptr<Allocation> allocate_in_new_slab(size_t bytes, bool overflows);
  bool move(Slab& slab, std::shared_ptr<const SlabMemory> target);
  void meet_budget(bool is_host);
  void promote(Slab& slab);

  cl::Context context_;
  cl::CommandQueue queue_;
  size_t largest_buffer_;
  MemoryBudget& device_memory_;
  MemoryBudget cache_;
  MemoryBudget overflow_;

  std::mutex growing_;  // this lock is held to add a slab or to move one
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Slab>> slabs_;  // the slabs by id; 0 is the stream's
};

}  // namespace offload
