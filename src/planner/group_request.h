#pragma once

#include <optional>

#include "executor/scan_plan.h"
#include "lowering/grouping.h"
#include "planner/distinct_aggregates.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct PlannedGrouping {
  std::vector<GroupOutput> outputs;
  double groups = 1;  // estimated
};

// A query's grouping, split into a partial step and a final one.
struct GroupRequest {
  List* clauses = NIL;  // of GROUP BY or DISTINCT, and the further keys of `distinct`
  PathTarget* input_target = nullptr;
  PathTarget* partial_target = nullptr;
  PathTarget* final_target = nullptr;
  List* having = NIL;
  bool has_aggregates = false;
  PlannedGrouping grouping;   // the partial target, in terms of the table that the query names
  double hidden_groups = 0;   // of its groups, those that the final step joins to others
  double scattered_rows = 0;  // whose group is not that of a neighbour
  std::optional<DistinctAggregates> distinct;
};

// These throw Declined.
GroupRequest request_for_aggregates(PlannerInfo* root, const RelOptInfo* input,
                                    const RelOptInfo* output, const GroupPathExtraData* extra);
GroupRequest request_for_distinct(PlannerInfo* root, const RelOptInfo* input);

}  // namespace offload
