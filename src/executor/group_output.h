#pragma once

#include <span>
#include <vector>

#include "columns/group_merger.h"
#include "executor/group_pool.h"
#include "lowering/grouping.h"

extern "C" {
#include <utils/tuplestore.h>
}

namespace offload {

// Where an OffloadAgg's scans leave their groups, as rows of keys and partial states.
struct GroupStore {
  Tuplestorestate* rows = nullptr;
  TupleDesc descriptor = nullptr;
};

// Takes groups from the scans' jobs to the store.
class GroupWriter {
 public:
  // Allocates in the current memory context, which must outlive it.
  GroupWriter(GroupShape shape, const std::vector<OutputReader>& readers, const GroupStore& store);

  void add(std::span<const uint64_t> groups);
  // Leaves the pool, with the groups of others or without its own.
  void settle_with(GroupPool& pool);
  void flush();
  [[nodiscard]] GroupShape shape() const { return shape_; }
  void discard() { merger_.take(); }

 private:
  GroupShape shape_;
  const std::vector<OutputReader>& readers_;
  const GroupStore& store_;
  GroupMerger merger_;
  MemoryContext row_memory_;
};

}  // namespace offload
