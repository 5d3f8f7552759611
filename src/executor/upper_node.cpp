#include "executor/upper_node.h"

#include <algorithm>

#include "executor/scan.h"
#include "executor/scan_node.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {
namespace {

struct UpperState {
  CustomScanState state;
  CustomExecMethods methods;
  UpperNode* (*make)(CustomScanState*, int);
  UpperNode* node;
};

UpperState& upper(void* state) { return *static_cast<UpperState*>(state); }

void begin(CustomScanState* state, EState* /*query*/, int flags) {
  pg::enter([&] { upper(state).node = upper(state).make(state, flags); });
}

// Not ExecScan, which in a concurrent-update recheck would take the node for a join of tables.
TupleTableSlot* execute(CustomScanState* state) {
  if (upper(state).node->stands_aside()) return ExecProcNode(upper(state).node->child());
  CHECK_FOR_INTERRUPTS();
  TupleTableSlot* row = pg::enter([&] { return upper(state).node->next_row(); });
  if (TupIsNull(row)) return nullptr;

  // The scan slot is virtual, and what reads it was compiled for that.
  TupleTableSlot* slot = state->ss.ss_ScanTupleSlot;
  if (row != slot) {
    slot_getallattrs(row);
    ExecClearTuple(slot);
    std::copy_n(row->tts_values, slot->tts_tupleDescriptor->natts, slot->tts_values);
    std::copy_n(row->tts_isnull, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
    ExecStoreVirtualTuple(slot);
  }
  if (state->ss.ps.ps_ProjInfo == nullptr) return slot;
  ResetExprContext(state->ss.ps.ps_ExprContext);
  state->ss.ps.ps_ExprContext->ecxt_scantuple = slot;
  return ExecProject(state->ss.ps.ps_ProjInfo);
}

void prepare_node_shared(CustomScanState* state, ParallelContext* /*parallel*/, void* memory) {
  pg::enter([&] { upper(state).node->prepare_shared(memory); });
  upper(state).node->use_shared(memory);
}

void walk(PlanState* state, Route& route, const std::function<void(Scan&, const Route&)>& visit) {
  route.push(state->plan);
  if (Scan* scan = as_offload_scan(state)) {
    visit(*scan, route);
  } else if (const UpperNode* node = UpperNode::of(state)) {
    walk(node->child(), route, visit);
  } else if (IsA(state, AppendState)) {
    const auto* append = pg::as<AppendState>(state);
    for (PlanState* member : std::span(append->appendplans, append->as_nplans))
      walk(member, route, visit);
  } else if (outerPlanState(state) != nullptr) {
    walk(outerPlanState(state), route, visit);
  }
  route.pop();
}

}  // namespace

UpperNode::UpperNode(CustomScanState* state, int flags)
    : state_(state),
      child_(pg::call(ExecInitNode, static_cast<Plan*>(linitial(plan()->custom_plans)),
                      state->ss.ps.state, flags)) {
  state->custom_ps = pg::to_list<PlanState>({child_});
}

void UpperNode::rescan() {
  stands_aside_ = false;
  if (state_->ss.ps.chgParam != nullptr)
    pg::call(UpdateChangedParamSet, child_, state_->ss.ps.chgParam);
  pg::call(ExecReScan, child_);
}

void UpperNode::end() { pg::call(ExecEndNode, child_); }

TupleTableSlot* UpperNode::pull(PlanState* from) {
  TupleTableSlot* row = pg::call(ExecProcNode, from);
  return TupIsNull(row) ? nullptr : row;
}

UpperNode* UpperNode::of(PlanState* state) {
  const bool is_ours = IsA(state, CustomScanState) &&
                       pg::as<CustomScanState>(state)->methods->ExecCustomScan == execute;
  return is_ours ? upper(state).node : nullptr;
}

Node* UpperNode::create(const char* name, Maker make) {
  return pg::enter([&] {
    auto* created = pg::make_node<UpperState>(T_CustomScanState);
    created->methods = {
        .CustomName = name,
        .BeginCustomScan = begin,
        .ExecCustomScan = execute,
        .EndCustomScan =
            [](CustomScanState* state) { pg::enter([&] { upper(state).node->end(); }); },
        .ReScanCustomScan =
            [](CustomScanState* state) { pg::enter([&] { upper(state).node->rescan(); }); },
        .EstimateDSMCustomScan = [](CustomScanState* state,
                                    ParallelContext*) { return upper(state).node->shared_bytes(); },
        .InitializeDSMCustomScan = prepare_node_shared,
        .ReInitializeDSMCustomScan = prepare_node_shared,
        .InitializeWorkerCustomScan = [](CustomScanState* state, shm_toc*,
                                         void* memory) { upper(state).node->use_shared(memory); },
        .ShutdownCustomScan =
            [](CustomScanState* state) { upper(state).node->use_shared(nullptr); },
        .ExplainCustomScan =
            [](CustomScanState* state, List* ancestors, ExplainState* output) {
              pg::enter([&] { upper(state).node->explain(ancestors, output); });
            },
    };
    created->state.methods = &created->methods;
    created->make = make;
    return pg::as<Node>(created);
  });
}

void for_each_scan(PlanState* top, const std::function<void(Scan&, const Route&)>& visit) {
  Route route;
  walk(top, route, visit);
}

void attach_to_scans(PlanState* child, Consumer& consumer) {
  for_each_scan(child, [&](Scan& scan, const Route& route) { scan.attach({&consumer, route}); });
}

}  // namespace offload
