#include "pg/nodes/plan/plan_node.h"

#include "pg/compat/memory.h"
#include "pg/nodes/plan/plan_explain.h"

namespace offload {
namespace {

struct PlanNode {
  CustomScanState state;
  OffloadedPlan* plan;
};

OffloadedPlan& plan_of(CustomScanState* state) { return *reinterpret_cast<PlanNode*>(state)->plan; }

void begin_plan(CustomScanState* state, EState* /*query*/, int flags) {
  reinterpret_cast<PlanNode*>(state)->plan =
      pg::enter([&] { return pg::make_owned_by_context<OffloadedPlan>(state, flags); });
}

TupleTableSlot* execute_plan(CustomScanState* state) {
  if (!plan_of(state).has_started()) pg::enter([&] { plan_of(state).start(); });
  return plan_of(state).next_row();
}

void rescan_plan(CustomScanState* state) {
  pg::enter([&] { plan_of(state).rescan(); });
}

void end_plan(CustomScanState* state) {
  pg::enter([&] { plan_of(state).end(); });
}

void explain_steps(CustomScanState* state, List* ancestors, ExplainState* output) {
  pg::enter([&] { explain_plan(plan_of(state), state, ancestors, output); });
}

const CustomExecMethods kPlanExecutionMethods{
    .CustomName = "Offload",
    .BeginCustomScan = begin_plan,
    .ExecCustomScan = execute_plan,
    .EndCustomScan = end_plan,
    .ReScanCustomScan = rescan_plan,
    .ExplainCustomScan = explain_steps,
};

Node* create_plan_state(CustomScan* /*plan*/) {
  return pg::enter([] {
    auto* node = pg::make_node<PlanNode>(T_CustomScanState);
    node->state.methods = &kPlanExecutionMethods;
    return pg::as<Node>(node);
  });
}

}  // namespace

const CustomScanMethods kAggregatePlanMethods{"OffloadAgg", create_plan_state};
const CustomScanMethods kJoinPlanMethods{"OffloadJoin", create_plan_state};
const CustomScanMethods kSortPlanMethods{"OffloadSort", create_plan_state};
const CustomScanMethods kTopPlanMethods{"OffloadTopN", create_plan_state};
const CustomScanMethods kWindowPlanMethods{"OffloadWindow", create_plan_state};

}  // namespace offload
