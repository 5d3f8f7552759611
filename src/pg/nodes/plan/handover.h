// A plan keeps no program, since PostgreSQL may copy it and run it much later. But the plan of a
// simple query runs at once and in place, so its node can take the program that the planner made.
#pragma once

#include "pg/nodes/plan/plan_spec.h"

namespace offload {

// Keeps the program until the next offer or the end of the client's message, if lowering it again
// could give no other. It must be the statement's only one, and the plan must be final.
void offer_program(const PlannedStmt* statement, const ::Plan* node, const PlanSpec& spec,
                   std::unique_ptr<LoweredPlan> lowered);

// Returns null unless a program was offered for this very node, and not for a copy.
std::unique_ptr<LoweredPlan> take_offered_program(const ::Plan* node);

}  // namespace offload
