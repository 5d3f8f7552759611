#pragma once

#include <cstddef>
#include <cstdint>

#include "support/group_shape.h"
#include "support/kernel_shape.h"

namespace offload {

// The hash tables of one launch; see kernels/groups.cl.
struct GroupTables {
  GroupShape shape;
  uint32_t slots = 0;  // a power of two
  uint32_t replicas = 0;
  bool interleaved = false;

  [[nodiscard]] size_t bytes() const {
    return size_t{slots} * replicas * shape.words * sizeof(uint64_t);
  }
};

// Sizes a scan's tables by what has overflowed. The planner's estimate is only a modest start,
// because clearing a table that is too large costs more than outgrowing one that is too small.
class GroupSizing {
 public:
  GroupSizing(GroupShape shape, uint64_t expected_groups, KernelShape kernel,
              uint32_t compute_units);

  [[nodiscard]] GroupTables for_launch(uint64_t rows, size_t tasks) const;

  // Returns false at the limit, beyond which rows without a slot are left to PostgreSQL.
  bool grow_past(const GroupTables& overflowed);

 private:
  GroupShape shape_;
  KernelShape kernel_;
  uint32_t compute_units_;
  uint64_t max_slots_;
  uint64_t least_slots_ = 16;
  uint64_t expected_groups_;
};

}  // namespace offload
