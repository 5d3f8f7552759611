#include "executor/aggregate_node.h"

#include "executor/explain.h"
#include "executor/scan.h"
#include "executor/scan_node.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {
namespace {

struct AggregateNode {
  CustomScanState state;
  GroupStore store;
  TupleTableSlot* stored_row;
  bool host_is_done;
};

AggregateNode& node_of(void* state) { return *static_cast<AggregateNode*>(state); }

PlanState* host_aggregation(const CustomScanState* state) {
  return static_cast<PlanState*>(linitial(state->custom_ps));
}

// Not into subqueries, whose scans are their own.
void connect_scans(PlanState* state, const GroupStore& store) {
  if (state == nullptr) return;
  if (Scan* scan = as_offload_scan(state)) return scan->send_groups_to(store);
  if (IsA(state, AppendState)) {
    const auto* append = pg::as<AppendState>(state);
    for (PlanState* member : std::span(append->appendplans, append->as_nplans))
      connect_scans(member, store);
  }
  connect_scans(outerPlanState(state), store);
}

void begin_aggregate(CustomScanState* state, EState* query, int flags) {
  AggregateNode& node = node_of(state);
  Plan* child = static_cast<Plan*>(linitial(pg::as<CustomScan>(state->ss.ps.plan)->custom_plans));
  state->custom_ps = list_make1(ExecInitNode(child, query, flags));
  node.store = {tuplestore_begin_heap(false, false, work_mem),
                state->ss.ss_ScanTupleSlot->tts_tupleDescriptor};
  node.stored_row = ExecInitExtraTupleSlot(query, node.store.descriptor, &TTSOpsMinimalTuple);
  pg::enter([&] { connect_scans(host_aggregation(state), node.store); });
}

// By the time that the host's groups have ended, the scans have stored all of the device's.
TupleTableSlot* next_group(ScanState* state) {
  AggregateNode& node = node_of(state);
  TupleTableSlot* row = node.host_is_done ? nullptr : ExecProcNode(host_aggregation(&node.state));
  if (TupIsNull(row)) {
    node.host_is_done = true;
    row = node.stored_row;
    tuplestore_gettupleslot(node.store.rows, true, false, row);
  }
  // The scan slot is virtual, and what reads it was compiled for that.
  TupleTableSlot* slot = ExecClearTuple(state->ss_ScanTupleSlot);
  if (TupIsNull(row)) return slot;
  slot_getallattrs(row);
  std::copy_n(row->tts_values, slot->tts_tupleDescriptor->natts, slot->tts_values);
  std::copy_n(row->tts_isnull, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
  return ExecStoreVirtualTuple(slot);
}

// Not ExecScan, which in a concurrent-update recheck would take this node for a join of tables.
TupleTableSlot* execute_aggregate(CustomScanState* state) {
  CHECK_FOR_INTERRUPTS();
  TupleTableSlot* slot = next_group(&state->ss);
  if (TupIsNull(slot)) return nullptr;
  if (state->ss.ps.ps_ProjInfo == nullptr) return slot;
  ResetExprContext(state->ss.ps.ps_ExprContext);
  state->ss.ps.ps_ExprContext->ecxt_scantuple = slot;
  return ExecProject(state->ss.ps.ps_ProjInfo);
}

void rescan(CustomScanState* state) {
  AggregateNode& node = node_of(state);
  ExecClearTuple(node.stored_row);
  tuplestore_clear(node.store.rows);
  node.host_is_done = false;
  PlanState* child = host_aggregation(state);
  if (state->ss.ps.chgParam != nullptr) UpdateChangedParamSet(child, state->ss.ps.chgParam);
  // A hash table that never spilled would be read again without running the scans.
  castNode(AggState, child)->hash_ever_spilled = true;
  ExecReScan(child);
}

void end_aggregate(CustomScanState* state) {
  ExecEndNode(host_aggregation(state));
  ExecClearTuple(node_of(state).stored_row);
  tuplestore_end(node_of(state).store.rows);
}

void explain(CustomScanState* state, List* /*ancestors*/, ExplainState* output) {
  pg::enter([&] {
    explain_devices(
        ScanPlan::from_nodes(NIL, pg::as<CustomScan>(state->ss.ps.plan)->custom_private), output);
  });
}

const CustomExecMethods kExecutionMethods{
    .CustomName = kAggregateNodeName,
    .BeginCustomScan = begin_aggregate,
    .ExecCustomScan = execute_aggregate,
    .EndCustomScan = end_aggregate,
    .ReScanCustomScan = rescan,
    .ExplainCustomScan = explain,
};

Node* create_state(CustomScan* /*plan*/) {
  return pg::enter([] {
    auto* node = pg::make_node<AggregateNode>(T_CustomScanState);
    node->state.methods = &kExecutionMethods;
    return pg::as<Node>(node);
  });
}

}  // namespace

const CustomScanMethods kAggregatePlanMethods{kAggregateNodeName, create_state};

}  // namespace offload
