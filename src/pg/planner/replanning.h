// What is resident changes under a prepared plan. The plan stays correct, but may be the wrong one.
#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <nodes/pathnodes.h>
#include <nodes/plannodes.h>
}

namespace offload {

// Has the plan made again after any run that was long enough to pay for planning.
void replan_after_long_runs(PlannerInfo* root);
void replan_after_long_runs(PlannedStmt* plan);

void install_replanning_hook();

}  // namespace offload
