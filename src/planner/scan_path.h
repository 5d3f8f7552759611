#pragma once

#include "executor/scan_plan.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct ScanPaths {
  Path* serial = nullptr;   // null if there is no device
  Path* partial = nullptr;  // null if workers would not help
  ScanPlan plan;
};

// Scans that aggregate, for an OffloadAgg. Throws Declined.
ScanPaths make_grouping_scan_paths(PlannerInfo* root, RelOptInfo* table,
                                   const PlannedGrouping& grouping);

// Lets the planner consider an OffloadScan for each table.
void install_scan_hook();

}  // namespace offload
