// Decides which of a table's conditions go to the device.
#pragma once

#include <optional>
#include <vector>

#include "executor/scan_plan.h"
#include "lowering/lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct PlacedCondition {
  RestrictInfo* clause;
  Placement placement;
  Declined declined;  // why it is on the host
};

struct PlacedScan {
  std::vector<PlacedCondition> conditions;
  LoweredScan lowered;

  [[nodiscard]] bool uses_device() const { return !lowered.pipeline.conditions.empty(); }
};

// The order in which a sequential scan evaluates its clauses.
std::vector<RestrictInfo*> in_scan_order(PlannerInfo* root, List* clauses);

// `clauses` are in scan order. Those that name no column of any table are left out: a node above
// the scan evaluates them. With `outputs` the device also aggregates, or Declined is thrown.
PlacedScan place_conditions(Index table, const std::vector<RestrictInfo*>& clauses,
                            const std::vector<GroupOutput>& outputs = {});

}  // namespace offload
