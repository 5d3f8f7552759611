// What the paths of our nodes have in common.
#pragma once

#include "executor/scan_plan.h"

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

// Keeps the order of a sorted path.
Path* add_gather(PlannerInfo* root, RelOptInfo* output, Path* partial);

// As add_path, for the top of a parallel plan, once PostgreSQL has added its own paths.
void add_parallel_plan(RelOptInfo* output, Path* path);

void register_plan_nodes();

}  // namespace offload
