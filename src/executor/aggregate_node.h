// OffloadAgg as PostgreSQL's executor sees it.
//
// Under it are PostgreSQL's own partial aggregation and the table's OffloadScans. A scan's kernel
// aggregates what it can, and the scan returns only the rows that are left: rechecks, and all rows
// while it has no device. OffloadAgg emits the partial groups from both, for a final step to join.
#pragma once

#include "postgres/base.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace offload {

inline constexpr const char* kAggregateNodeName = "OffloadAgg";

extern const CustomScanMethods kAggregatePlanMethods;

}  // namespace offload
