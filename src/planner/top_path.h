#pragma once

#include "postgres/base.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Lets the planner consider an OffloadTopN for ORDER BY with LIMIT, over rows or over groups.
void consider_top(PlannerInfo* root, RelOptInfo* input, RelOptInfo* output);

}  // namespace offload
