// What the paths of our nodes have in common.
#pragma once

#include "pg/nodes/scan_plan.h"

extern "C" {
#include <nodes/extensible.h>
#include <nodes/pathnodes.h>
}

namespace offload {

// A path that starts with its child's rows and costs, for a node that reads the child's columns.
// Its plan has the given methods, expressions and private data.
CustomPath* make_upper_path(Path* child, const CustomScanMethods& methods, List* private_data = NIL,
                            List* expressions = NIL);

// Without its rows and costs.
Path* make_scan_path(PlannerInfo* root, RelOptInfo* table, const ScanPlan& plan, int workers);

// Whether it is one of ours, or only projects or appends one.
bool is_offload_path(const Path* path);

// Keeps the order of a sorted path.
Path* add_gather(PlannerInfo* root, RelOptInfo* output, Path* partial);

// As add_path, for plans that aggregate or rank on a device, once PostgreSQL has added its own.
// Either may be null.
void add_sink_plans(RelOptInfo* output, Path* serial, Path* parallel);

void register_plan_nodes();

}  // namespace offload
