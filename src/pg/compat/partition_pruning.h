// Which members of an Append need no scan, by the values that the statement's parameters have now.
#pragma once

#include <functional>
#include <set>

#include "pg/compat/base.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload::pg {

// The planner has steps for the statement's own parameters, and others for the values of
// subqueries and outer rows.
using PruningSteps = List* PartitionedRelPruneInfo::*;
inline constexpr PruningSteps kInitialSteps = &PartitionedRelPruneInfo::initial_pruning_steps;
inline constexpr PruningSteps kRunTimeSteps = &PartitionedRelPruneInfo::exec_pruning_steps;

// Returns the positions of the members that are pruned.
std::set<int> pruned_members(PlanState* node, const PartitionPruneInfo* pruning,
                             PruningSteps steps);

// Returns a copy whose run-time steps compare with other expressions. It is null if there are no
// such steps, or if `change` returns null.
const PartitionPruneInfo* with_run_time_values(const PartitionPruneInfo* pruning,
                                               const std::function<Expr*(Expr*)>& change);

}  // namespace offload::pg
