#include "executor/relabel_node.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {
namespace {

PlanState* child_of(const CustomScanState* state) {
  return static_cast<PlanState*>(linitial(state->custom_ps));
}

// The planner marks every combining Aggref as final, and the executor asserts that an Aggref's mark
// is its node's. A plan may be cached, so this changes a copy.
Agg* with_matching_marks(const Agg* planned) {
  auto* step = pg::make_node<Agg>(T_Agg);
  *step = *planned;
  step->plan.targetlist = pg::as<List>(pg::call(copyObjectImpl, planned->plan.targetlist));
  pg::any_node(step->plan.targetlist, [&](Node* node) {
    if (IsA(node, Aggref)) pg::as<Aggref>(node)->aggsplit = step->aggsplit;
    return false;
  });
  return step;
}

void begin_relabel(CustomScanState* state, EState* query, int flags) {
  Agg* child = linitial_node(Agg, pg::as<CustomScan>(state->ss.ps.plan)->custom_plans);
  if (child->aggsplit == kMergePartials)
    child = pg::enter([&] { return with_matching_marks(child); });
  state->custom_ps = list_make1(ExecInitNode(&child->plan, query, flags));
}

// An Agg's result slot is virtual, as this node's would be.
TupleTableSlot* next_row(CustomScanState* state) { return ExecProcNode(child_of(state)); }

void rescan(CustomScanState* state) {
  PlanState* child = child_of(state);
  if (state->ss.ps.chgParam != nullptr) UpdateChangedParamSet(child, state->ss.ps.chgParam);
  if (child->chgParam == nullptr) ExecReScan(child);
}

void end_relabel(CustomScanState* state) { ExecEndNode(child_of(state)); }

const CustomExecMethods kExecutionMethods{
    .CustomName = kRelabelNodeName,
    .BeginCustomScan = begin_relabel,
    .ExecCustomScan = next_row,
    .EndCustomScan = end_relabel,
    .ReScanCustomScan = rescan,
};

Node* create_state(CustomScan* /*plan*/) {
  return pg::enter([] {
    auto* state = pg::make_node<CustomScanState>(T_CustomScanState);
    state->methods = &kExecutionMethods;
    return pg::as<Node>(state);
  });
}

}  // namespace

const CustomScanMethods kRelabelPlanMethods{kRelabelNodeName, create_state};

}  // namespace offload
