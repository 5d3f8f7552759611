#include "server/group_tables.h"

#include <algorithm>
#include <bit>

namespace offload {
namespace {

constexpr uint64_t kMaxTableBytes = 128 << 20;
// A GPU's replicas are for tables so small that work-items collide, and should stay in its cache.
constexpr uint64_t kMaxGpuReplicas = 2048;
constexpr uint64_t kMaxGpuReplicaBytes = 16 << 20;
// A replica must be cleared and merged, which pays only if this many rows go to each of its slots.
constexpr uint64_t kRowsPerSlot = 4;
// For an expression the planner often guesses that every row is a group.
constexpr uint64_t kMaxTrustedEstimate = 1 << 18;
constexpr uint64_t kUntrustedGroups = 1 << 11;

}  // namespace

GroupSizing::GroupSizing(GroupShape shape, uint64_t expected_groups, KernelShape kernel,
                         uint32_t compute_units)
    : shape_(shape),
      kernel_(kernel),
      compute_units_(compute_units),
      max_slots_(std::bit_floor(kMaxTableBytes / sizeof(uint64_t) / shape.words)),
      expected_groups_(expected_groups < kMaxTrustedEstimate ? expected_groups : kUntrustedGroups) {
}

GroupTables GroupSizing::for_launch(uint64_t rows, size_t tasks) const {
  const uint64_t slots = std::min(
      max_slots_, std::max(least_slots_, std::bit_ceil(2 * std::min(expected_groups_, rows))));
  const uint64_t bytes = slots * shape_.words * sizeof(uint64_t);
  // A CPU driver hands its threads work-groups in twos and threes, so one for each is too few.
  const uint64_t most =
      kernel_ == KernelShape::Cpu
          ? std::min({uint64_t{2} * compute_units_, uint64_t{tasks}, kMaxTableBytes / bytes})
          : std::min(kMaxGpuReplicas, kMaxGpuReplicaBytes / bytes);
  const uint64_t replicas = std::max<uint64_t>(1, std::min(most, rows / (kRowsPerSlot * slots)));
  return {shape_, static_cast<uint32_t>(slots), static_cast<uint32_t>(replicas),
          kernel_ == KernelShape::Gpu};
}

bool GroupSizing::grow_past(const GroupTables& overflowed) {
  least_slots_ = uint64_t{8} * overflowed.slots;
  return overflowed.slots < max_slots_;
}

}  // namespace offload
