#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// For a forced device. If it can test one of the table's conditions, an OffloadScan becomes the
// table's only path.
void force_scan(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry);

}  // namespace offload
