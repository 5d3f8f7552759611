// What the planner hands to the executor in the CustomScan that stands for a subtree. The subtree
// is its outer plan, and is lowered again when it runs, except as handover.h says.
#pragma once

#include "pg/lower/plan/plan_lowering.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace offload {

struct PlanSpec {
  std::map<Index, TableFacts> tables;
  bool has_security_barrier = false;
  bool has_distinct_on = false;
  bool has_volatile_functions = false;
  std::vector<SubPlan*> scalar_subqueries;
  int shadow_parameters = 0;
  std::vector<int> uploads;
  ReaderNeeds needs;
  int jit_flags = 0;  // the subtree's JIT flags, if they were taken from the statement

  // Returns the spec as nodes that PostgreSQL can copy, and send to parallel workers.
  [[nodiscard]] List* to_nodes() const;
  static PlanSpec from_nodes(const List* nodes);
};

// Throws Declined. `node` is as in ImportRequest.
std::unique_ptr<LoweredPlan> lower_again(const PlanSpec& spec, ::Plan* subtree,
                                         PlannedStmt* statement, ParamListInfo parameters,
                                         PlanState* node = nullptr);

}  // namespace offload
