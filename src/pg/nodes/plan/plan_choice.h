// Where a program runs.
#pragma once

#include "pg/lower/plan/lowered_plan.h"
#include "pg/nodes/device_attempt.h"

namespace offload {

struct PlanChoice {
  std::optional<PlannedDevice> device;  // or else stock runs
  std::vector<PlannedDevice> helpers;   // which share its largest scan
  // For EXPLAIN: what each alternative would take, and why this one was chosen.
  std::string estimates;
  std::string reason;
};

// It follows the statement's attempt, or else takes the fastest of the forced devices.
PlanChoice choose_for_run(const LoweredPlan& plan, const DeviceAttempt* attempt);

}  // namespace offload
