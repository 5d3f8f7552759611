// Chooses the devices for an OffloadScan, and makes its paths.
#pragma once

#include "pg/planner/placement.h"

namespace offload {

struct ScanPaths {
  Path* serial = nullptr;   // null if there is no device
  Path* partial = nullptr;  // null if workers would not help
  Cost saving = 0;          // against PostgreSQL's cheapest scan
};

ScanPaths make_scan_paths(PlannerInfo* root, RelOptInfo* table, Oid oid, const PlacedScan& scan);

}  // namespace offload
