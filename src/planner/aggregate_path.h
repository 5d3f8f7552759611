#pragma once

#include "planner/group_request.h"
#include "planner/pipeline_paths.h"

namespace offload {

// Lets the planner consider an OffloadAgg for aggregates, GROUP BY or DISTINCT.
void consider_aggregate(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                        RelOptInfo* output, void* extra);

// What it has offered for a relation.
struct OffloadedGrouping {
  RelOptInfo* input = nullptr;
  GroupRequest request;
  ScanPaths scans;
};

// Null if nothing.
const OffloadedGrouping* grouping_of(const RelOptInfo* output);

// The request's sink. `then` is also given the keys and aggregates, in the lowering's terms.
PipelineRequest grouping_pipeline(
    const GroupRequest& request,
    const std::function<void(Lowering&, const std::vector<GroupOutput>&)>& then = {});

// Of their coming back from the device.
Cost cost_of_groups(const GroupRequest& request, double groups);

// From the scan to the final groups, of which the device returns that many.
Path* make_aggregate_path(PlannerInfo* root, RelOptInfo* output, Path* scan,
                          const GroupRequest& request, double groups, int pool_words = 0);

}  // namespace offload
