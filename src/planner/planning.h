// Plans a statement, and plans it again if the first plan of ours cannot be used.
//
// Without its kernels, a plan of ours for several tables can be many times slower than PostgreSQL's
// own, which has other joins and indexes. One for many groups hashes them twice. So `auto` uses
// PostgreSQL's until the kernels are built. For aggregates of floats, see float_sums.h.
#pragma once

#include "planner/float_sums.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Whether the planner's hooks may add paths now.
bool may_add_paths();

// Whether the plan in the making will be used only once its kernels are built.
bool plan_awaits_kernels();
// Makes it so for a query that groups rows. One for several tables needs no call.
void await_kernels();

// For each node of ours in the plan that was chosen, with a number that tells it from others.
void note_planned_node(uint64_t identity);

FloatSums allowed_float_sums();
// For each OffloadAgg in the plan that was chosen.
void note_planned_aggregates(const List* outputs);
// For each query in the statement, once it has its paths.
void note_finished_query(const PlannerInfo* root);

void install_planning_hook();

}  // namespace offload
