#pragma once

#include "planner/group_request.h"

namespace offload {

// The steps from the partial groups of a request with DISTINCT aggregates to the query's groups.
Path* finish_distinct_aggregates(PlannerInfo* root, RelOptInfo* output, Path* partials,
                                 const GroupRequest& request);

}  // namespace offload
