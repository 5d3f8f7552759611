// OffloadScan as PostgreSQL's executor sees it.
#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace offload {

inline constexpr const char* kScanNodeName = "OffloadScan";

extern const CustomScanMethods kScanPlanMethods;

class Scan;

// Returns null for any other kind of node.
Scan* as_offload_scan(PlanState* state);

}  // namespace offload
