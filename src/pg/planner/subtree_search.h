// Finds the largest subtrees of a finished plan that a device can run.
#pragma once

#include <set>

#include "pg/choice/carrier.h"
#include "pg/nodes/plan/plan_spec.h"
#include "pg/planner/planning.h"
#include "pg/planner/streaming_scans.h"

namespace offload {

struct FoundSubtree {
  ::Plan** place;  // where its parent has it
  PlanSpec spec;
  std::unique_ptr<LoweredPlan> lowered;
};

struct SearchResult {
  std::vector<FoundSubtree> subtrees;
  std::vector<FoundScan> scans;
  Alternative alternative;                     // under `auto`, and without its statement
  std::vector<int*> unwanted_workers;          // of the Gather nodes above them
  std::set<const ::Plan*> offloaded;           // the nodes in them and in their subqueries
  std::map<const ::Plan*, Declined> declined;  // why others that were tried are not
};

SearchResult find_subtrees(PlannedStmt* statement, Planning& planning, ParamListInfo parameters,
                           bool allows_float_sums);

}  // namespace offload
