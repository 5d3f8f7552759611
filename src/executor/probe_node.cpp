#include "executor/probe_node.h"

extern "C" {
#include <miscadmin.h>
}

namespace offload {
namespace {

// A hash join that has spilled starts each run from scratch, so later rechecks wait for the last
// run. The first must not: they may be waiting for a subquery, which they start.
constexpr int kPromptRuns = 2;

}  // namespace

ProbeNode::ProbeNode(CustomScanState* state, int flags)
    : UpperNode(state, flags),
      put_off_(pg::call(tuplestore_begin_heap, false, false, work_mem)),
      put_off_row_(pg::call(ExecInitExtraTupleSlot, state->ss.ps.state, ExecGetResultType(child_),
                            &TTSOpsMinimalTuple)) {}

TupleTableSlot* ProbeNode::next_joined_row() {
  if (joined_ != nullptr) return std::exchange(joined_, nullptr);
  while (TupleTableSlot* row = pull(child_)) {
    if (latest_.is_consumed) return row;
    pg::call(tuplestore_puttupleslot, put_off_, row);
    if (!latest_.is_from_device || runs_++ < kPromptRuns) return nullptr;
  }
  is_exhausted_ = true;
  return nullptr;
}

TupleTableSlot* ProbeNode::next_row() {
  if (tuplestore_tuple_count(put_off_) > 0) {
    if (pg::call(tuplestore_gettupleslot, put_off_, true, false, put_off_row_)) return put_off_row_;
    pg::call(tuplestore_clear, put_off_);
  }
  if (is_exhausted_ || joined_ != nullptr) return nullptr;
  TupleTableSlot* row = pull(child_);
  is_exhausted_ = row == nullptr;
  if (row == nullptr || !latest_.is_consumed) return row;
  joined_ = row;
  return nullptr;
}

void ProbeNode::restart(Bitmapset* changed_parameters) {
  pg::call(ExecClearTuple, put_off_row_);
  pg::call(tuplestore_clear, put_off_);
  joined_ = nullptr;
  is_exhausted_ = false;
  runs_ = 0;
  if (changed_parameters != nullptr) pg::call(UpdateChangedParamSet, child_, changed_parameters);
  pg::call(ExecReScan, child_);
}

void ProbeNode::end() {
  UpperNode::end();
  pg::call(ExecClearTuple, put_off_row_);
  pg::call(tuplestore_end, put_off_);
}

const CustomScanMethods kProbePlanMethods{kProbeNodeName,
                                          UpperNode::create_state<ProbeNode, kProbeNodeName>};

}  // namespace offload
