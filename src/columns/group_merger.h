#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/group_shape.h"

namespace offload {

// Joins the groups of a scan's jobs while they are still rows of words, which is many times cheaper
// than having PostgreSQL combine them.
class GroupMerger {
 public:
  explicit GroupMerger(GroupShape shape) : shape_(shape) {}

  void add(std::span<const uint64_t> groups);

  // Whether to take the groups out: they fill the memory given, or their sums could soon overflow.
  [[nodiscard]] bool is_full(size_t max_bytes) const;
  [[nodiscard]] std::span<const uint64_t> groups() const { return groups_; }
  std::vector<uint64_t> take();

 private:
  uint32_t& slot_for(const uint64_t* keys);
  void grow();

  GroupShape shape_;
  std::vector<uint64_t> groups_;
  std::vector<uint32_t> slots_;  // a group's number plus one, or 0
  uint64_t rows_ = 0;
};

// How many rows the groups stand for.
uint64_t rows_in_groups(GroupShape shape, std::span<const uint64_t> groups);

}  // namespace offload
