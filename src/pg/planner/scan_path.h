#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// If a forced device can test one of the table's conditions, an OffloadScan becomes the table's
// only path.
void force_scan(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry);

}  // namespace offload
