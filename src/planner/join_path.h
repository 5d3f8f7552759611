#pragma once

#include "postgres/base.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Lets the planner consider an OffloadJoin for one way of joining two relations. The planner tries
// thousands, so this does little more than add up costs.
void consider_join(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner,
                   JoinType type, const JoinPathExtraData* extra);

}  // namespace offload
