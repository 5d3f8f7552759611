// Without its kernels, a plan of ours for several tables can be many times slower than PostgreSQL's
// own, which has other joins and indexes. One for many groups hashes them twice. So `auto` uses
// PostgreSQL's until the kernels are built.
#pragma once

#include "postgres/base.h"

namespace offload {

// Whether the planner's hooks may add paths now.
bool may_add_paths();

// Whether the plan in the making will be used only once its kernels are built.
bool plan_awaits_kernels();
// Makes it so for a query that groups rows. One for several tables needs no call.
void await_kernels();

// For each node of ours in the plan that was chosen, with a number that tells it from others.
void note_planned_node(uint64_t identity);

void install_unbuilt_plans_hook();

}  // namespace offload
