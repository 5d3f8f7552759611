// OffloadAgg as PostgreSQL's executor sees it.
//
// Under it are PostgreSQL's own partial aggregation and the table's OffloadScans. A scan's kernel
// aggregates what it can, and the scan returns only the rows that are left: rechecks, and all rows
// while it has no device. OffloadAgg emits the partial groups from both, for a final step to join.
#pragma once

#include "executor/consumer.h"
#include "executor/group_output.h"
#include "executor/upper_node.h"
#include "lowering/ranking.h"

namespace offload {

inline constexpr const char* kAggregateNodeName = "OffloadAgg";

extern const CustomScanMethods kAggregatePlanMethods;

// The node's private data. A node that is aware of parallelism has a GroupPool of `pool_words`.
List* aggregate_private_data(const std::vector<GroupOutput>& outputs, int pool_words,
                             double groups);

// The node's keys and partial aggregates, in the terms of the scan to which the route leads.
std::vector<GroupOutput> group_outputs(const CustomScan* node, const Route& route);

class AggregateNode final : public UpperNode, Consumer {
 public:
  AggregateNode(CustomScanState* state, int flags);

  TupleTableSlot* next_row() override;
  void rescan() override;
  void end() override;
  void explain(List* ancestors, ExplainState* output) override;

  [[nodiscard]] size_t shared_bytes() const override { return GroupPool::bytes_for(pool_words()); }
  void prepare_shared(void* memory) override { new (memory) GroupPool(pool_words()); }
  void use_shared(void* memory) override { pool_ = static_cast<GroupPool*>(memory); }

  // The latest lowering's keys and partial aggregates, by column.
  [[nodiscard]] const std::vector<GroupOutput>& outputs() const { return outputs_; }

 private:
  [[nodiscard]] Kind kind() const override { return Kind::Groups; }
  void lower(Lowering& lowering, const Route& route) override;
  void describe(OpenScan& request) const override;
  void receive(const JobResult& result) override { writer_.value().add(result.words); }
  [[nodiscard]] size_t pool_words() const;
  void enter_pool();

  GroupStore store_;
  TupleTableSlot* stored_row_;
  std::vector<GroupOutput> outputs_;
  std::vector<OutputReader> readers_;
  std::optional<GroupWriter> writer_;
  GroupPool* pool_ = nullptr;
  bool is_in_pool_ = false;
  bool has_started_ = false;
  bool host_is_done_ = false;
};

}  // namespace offload
