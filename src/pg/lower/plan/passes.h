// Groups or a build side that do not fit a device are split by the hash of their key. Each pass
// fills the relation with one part, and runs the step that reads it.
#pragma once

#include "pg/lower/plan/lowered_plan.h"

namespace offload {

// Returns the relations that a step reads.
std::vector<RelationId> inputs_of(const LoweredPlan& plan, size_t position);

bool can_be_split(const LoweredPlan& plan, RelationId relation);
// The relation must be one that can be split. It may have been already.
void split_into_passes(LoweredPlan& plan, RelationId relation, uint32_t count);

}  // namespace offload
