// Decides which of a table's conditions go to the device.
#pragma once

#include <vector>

#include "pg/lower/lowering.h"
#include "pg/nodes/scan_plan.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct ScanClause {
  Expr* clause;
  Index security_level = 0;  // see PlannedCondition::security_level
};

// A table's clauses, in the order of a sequential scan.
using ScanClauses = std::vector<ScanClause>;

struct PlacedCondition {
  Expr* clause;
  Placement placement;
  Declined declined;  // why the condition is on the host
};

struct PlacedScan {
  std::vector<PlacedCondition> conditions;  // the conditions in the order of their security levels
  LoweredScan lowered;

  [[nodiscard]] std::vector<PlannedCondition> in_order_of(const ScanClauses& clauses) const;
  [[nodiscard]] bool uses_device() const { return !lowered.pipeline.conditions.empty(); }
};

// Returns a scan's clauses, given clauses that are in order. Those that name no column of any table
// are left out: a node above the scan evaluates them.
ScanClauses scan_clauses(PlannerInfo* root, const RelOptInfo* table,
                         const std::vector<RestrictInfo*>& in_order);
// Returns a scan's clauses, made from the table's own.
ScanClauses scan_clauses(PlannerInfo* root, const RelOptInfo* table);

PlacedScan place_conditions(Index table, const ScanClauses& clauses);

}  // namespace offload
