#pragma once

#include "pg/nodes/explain.h"
#include "pg/nodes/plan/plan_state.h"

namespace offload {

// Shows the node's own properties, and gives it children that stand for the device's other steps.
// If the stock subtree runs, that is its child instead.
void explain_plan(OffloadedPlan& plan, CustomScanState* node, List* ancestors,
                  ExplainState* output);

}  // namespace offload
