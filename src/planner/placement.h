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

struct ScanClauses {
  // NOLINTNEXTLINE(*-explicit-*): clauses that are already in order stand for themselves
  ScanClauses(std::vector<RestrictInfo*> in_order) : ordered(std::move(in_order)) {}

  std::vector<RestrictInfo*> ordered;
  Index user_security_level = 0;  // a clause of a lower level hides rows from the query
};

// The order in which a sequential scan evaluates its clauses.
ScanClauses in_scan_order(PlannerInfo* root, List* clauses);

// Throws Declined if a host column would see rows that it must not. `inputs` are the expressions
// that the scan's sink evaluates.
void check_host_columns(const LoweredScan& scan, const ScanClauses& clauses,
                        const std::vector<Expr*>& inputs);

// Clauses that name no column of any table are left out: a node above the scan evaluates them.
PlacedScan place_conditions(Index table, const ScanClauses& clauses);

// For a scan that feeds a sink, which must see only rows that pass every condition. Throws
// Declined.
std::vector<PlacedCondition> lower_all_conditions(Lowering& lowering, const ScanClauses& clauses);

}  // namespace offload
