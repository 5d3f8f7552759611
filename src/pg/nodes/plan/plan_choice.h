// Chooses between the stock subtree and the devices, by estimates.
#pragma once

#include "pg/lower/plan/lowered_plan.h"
#include "pg/nodes/scan_plan.h"

namespace offload {

struct PlanChoice {
  std::optional<PlannedDevice> device;  // or else stock runs
  // For EXPLAIN: what each alternative would cost, and why this one was chosen.
  std::string estimates;
  std::string reason;
};

// Asks the compute server what is resident, unless there is no choice.
PlanChoice choose_for_run(const LoweredPlan& plan, Cost stock_cost);

// Returns whether a device would beat stock once all its columns are resident.
bool may_pay(const LoweredPlan& plan, Cost stock_cost);

}  // namespace offload
