// Where a program runs.
#pragma once

#include "pg/lower/plan/lowered_plan.h"
#include "pg/nodes/device_attempt.h"

namespace offload {

struct PlanChoice {
  std::optional<PlannedDevice> device;  // without a device, stock runs
  std::vector<PlannedDevice> helpers;   // the devices that share the program's largest scan
  // EXPLAIN shows these texts: what each alternative would take, and why this one was chosen.
  std::string estimates;
  std::string reason;
};

// Follows the statement's attempt, or else takes the fastest of the forced devices.
PlanChoice choose_for_run(const LoweredPlan& plan, const DeviceAttempt* attempt);

}  // namespace offload
