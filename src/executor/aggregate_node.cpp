#include "executor/aggregate_node.h"

#include "executor/explain.h"
#include "executor/partition_sweep.h"
#include "executor/scan.h"
#include "lowering/float_aggregates.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {

List* aggregate_private_data(const std::vector<GroupOutput>& outputs, int pool_words,
                             double groups) {
  List* numbers = NIL;
  for (const GroupOutput& output : outputs)
    numbers = pg::call(lappend_int, numbers, output.text_words);
  numbers = pg::call(lappend_int, numbers, pool_words);
  return pg::call(lappend_int, numbers, static_cast<int>(std::min<double>(groups, INT_MAX)));
}

std::vector<GroupOutput> group_outputs(const CustomScan* node, const Route& route) {
  std::vector<GroupOutput> outputs(list_length(node->custom_scan_tlist));
  for (size_t column = 0; column < outputs.size(); ++column)
    outputs[column] = {route.output(column), list_nth_int(node->custom_private, column)};
  return outputs;
}

AggregateNode::AggregateNode(CustomScanState* state, int flags)
    : UpperNode(state, flags),
      store_{pg::call(tuplestore_begin_heap, false, false, work_mem),
             state->ss.ss_ScanTupleSlot->tts_tupleDescriptor},
      stored_row_(pg::call(ExecInitExtraTupleSlot, state->ss.ps.state, store_.descriptor,
                           &TTSOpsMinimalTuple)) {
  attach_to_scans(child_, *this);
}

// The scans' sinks are alike, so the first one's readers serve for all.
void AggregateNode::lower(Lowering& lowering, const Route& route) {
  outputs_ = group_outputs(plan(), route);
  // Only a plan that was made on trial has one, and PostgreSQL could not read the device's state.
  for (const GroupOutput& output : outputs_) {
    if (IsA(output.expression, Aggref) &&
        is_stock_float_aggregate(pg::as<Aggref>(output.expression)->aggfnoid))
      throw Declined{"an aggregate of floats was not replaced by its exact twin"};
  }
  std::vector<OutputReader> readers = lower_grouping(lowering, outputs_);
  const GroupShape shape = lowering.scan().pipeline.shape().groups;
  if (!writer_) {
    readers_ = std::move(readers);
    writer_.emplace(shape, readers_, store_);
  } else if (shape != writer_->shape()) {
    throw Declined{"the table's partitions have different kinds of groups"};
  }
  if (has_started_) enter_pool();
}

size_t AggregateNode::pool_words() const {
  return list_nth_int(plan()->custom_private, list_length(plan()->custom_private) - 2);
}

// Only a process that has lowered the grouping can read the others' groups.
void AggregateNode::enter_pool() {
  if (pool_ != nullptr && writer_ && !is_in_pool_) is_in_pool_ = pool_->enter(writer_->shape());
}

void AggregateNode::describe(OpenScan& request) const {
  request.expected_groups = llast_int(plan()->custom_private);
}

// By the time that the host's groups have ended, the scans have passed on all of the device's.
TupleTableSlot* AggregateNode::next_row() {
  if (!std::exchange(has_started_, true)) {
    enter_pool();
    sweep_partitions(outerPlanState(child_));
  }
  if (!host_is_done_) {
    if (TupleTableSlot* row = pull(child_)) return row;
    host_is_done_ = true;
    if (std::exchange(is_in_pool_, false)) writer_.value().settle_with(*pool_);
    if (writer_) writer_->flush();
  }
  pg::call(tuplestore_gettupleslot, store_.rows, true, false, stored_row_);
  return stored_row_;
}

void AggregateNode::rescan() {
  pg::call(ExecClearTuple, stored_row_);
  pg::call(tuplestore_clear, store_.rows);
  if (writer_) writer_->discard();
  has_started_ = host_is_done_ = is_in_pool_ = false;
  // A hash table that never spilled would be read again without running the scans.
  castNode(AggState, child_)->hash_ever_spilled = true;
  UpperNode::rescan();
}

void AggregateNode::end() {
  UpperNode::end();
  pg::call(ExecClearTuple, stored_row_);
  pg::call(tuplestore_end, store_.rows);
}

void AggregateNode::explain(List* /*ancestors*/, ExplainState* output) {
  explain_devices_under(child_, output);
}

const CustomScanMethods kAggregatePlanMethods{
    kAggregateNodeName, UpperNode::create_state<AggregateNode, kAggregateNodeName>};

}  // namespace offload
