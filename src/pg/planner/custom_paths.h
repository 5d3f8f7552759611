// The path of an OffloadScan, and the plan that it becomes.
#pragma once

#include "pg/nodes/scan_plan.h"

extern "C" {
#include <nodes/extensible.h>
#include <nodes/pathnodes.h>
}

namespace offload {

// Makes the node without its table and its outputs.
CustomScan* make_scan_node(const ScanPlan& plan);

// Makes the path without its rows and costs.
Path* make_scan_path(PlannerInfo* root, RelOptInfo* table, const ScanPlan& plan, int workers);

void register_plan_nodes();

}  // namespace offload
