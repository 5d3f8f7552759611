#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Lets the planner consider an OffloadScan for a table.
// Returns how much less it costs than PostgreSQL's cheapest scan.
Cost consider_scan(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry);

}  // namespace offload
