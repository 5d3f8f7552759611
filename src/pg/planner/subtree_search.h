// Finds the largest subtrees of a finished plan that a device can run.
#pragma once

#include <set>

#include "pg/choice/carrier.h"
#include "pg/nodes/plan/plan_spec.h"
#include "pg/planner/planning.h"
#include "pg/planner/streaming_scans.h"

namespace offload {

struct FoundSubtree {
  ::Plan** place;  // where the subtree's parent points to it
  PlanSpec spec;
  std::unique_ptr<LoweredPlan> lowered;
};

struct SearchResult {
  std::vector<FoundSubtree> subtrees;
  std::vector<FoundScan> scans;
  Alternative alternative;  // set under `auto`, but without its statement
  // The num_workers of each Gather node above one of the subtrees, which is to become 0.
  std::vector<int*> unwanted_workers;
  std::vector<::Plan*> idle_subplans;          // the subqueries that only a fallback runs
  std::set<const ::Plan*> offloaded;           // the nodes in the subtrees and their subqueries
  std::map<const ::Plan*, Declined> declined;  // why other nodes that were tried are not offloaded
};

SearchResult find_subtrees(PlannedStmt* statement, Planning& planning, ParamListInfo parameters,
                           bool allows_float_sums);

}  // namespace offload
