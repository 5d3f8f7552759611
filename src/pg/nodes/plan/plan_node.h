// The nodes that stand for a subtree, such as OffloadAgg, as PostgreSQL's executor sees them. They
// are one node, which is named after its last step.
#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace offload {

extern const CustomScanMethods kAggregatePlanMethods;
extern const CustomScanMethods kJoinPlanMethods;
extern const CustomScanMethods kSortPlanMethods;
extern const CustomScanMethods kTopPlanMethods;
extern const CustomScanMethods kWindowPlanMethods;

}  // namespace offload
