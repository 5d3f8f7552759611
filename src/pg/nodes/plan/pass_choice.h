// Decides which relations of a plan are split into passes, once it has not fitted its device.
#pragma once

#include "common/error.h"
#include "pg/lower/plan/lowered_plan.h"

namespace offload {

// The device has run out of memory in that step. Returns false if no more passes can help.
bool add_passes(LoweredPlan& plan, size_t failed_step, const Report& failure);

// Splits the plan as this process has lately had to split its like.
void recall_passes(LoweredPlan& plan);

}  // namespace offload
