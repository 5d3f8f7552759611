#include "pg/planner/custom_paths.h"

#include "pg/nodes/plan/plan_node.h"
#include "pg/nodes/scan_node.h"
#include "pg/planner/placement.h"

extern "C" {
#include <optimizer/pathnode.h>
}

namespace offload {
namespace {

constexpr uint32 kScanFlags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;

// The clauses arrive in the planner's final order, with any that a lateral join adds.
Plan* plan_scan(PlannerInfo* root, RelOptInfo* table, CustomPath* path, List* targets,
                List* clauses, List* /*children*/) {
  return pg::enter([&] {
    ScanPlan plan = ScanPlan::from_nodes(NIL, path->custom_private);
    const ScanClauses scan = scan_clauses(root, table, pg::elements<RestrictInfo>(clauses));
    plan.conditions = place_conditions(table->relid, scan).in_order_of(scan);
    CustomScan* node = make_scan_node(plan);
    node->scan.plan.targetlist = targets;
    node->scan.scanrelid = table->relid;
    return &node->scan.plan;
  });
}

const CustomPathMethods kScanPathMethods{kScanNodeName, plan_scan};

}  // namespace

CustomScan* make_scan_node(const ScanPlan& plan) {
  auto* node = pg::make_node<CustomScan>(T_CustomScan);
  node->flags = kScanFlags;
  node->custom_exprs = plan.expressions();
  node->custom_private = plan.private_data();
  node->methods = &kScanPlanMethods;
  return node;
}

Path* make_scan_path(PlannerInfo* root, RelOptInfo* table, const ScanPlan& plan, int workers) {
  auto* custom = pg::make_node<CustomPath>(T_CustomPath);
  custom->flags = kScanFlags;
  custom->custom_private = plan.private_data();
  custom->methods = &kScanPathMethods;
  Path* path = &custom->path;
  path->pathtype = T_CustomScan;
  path->parent = table;
  path->pathtarget = table->reltarget;
  path->param_info = pg::call(get_baserel_parampathinfo, root, table, table->lateral_relids);
  path->parallel_aware = workers > 0;
  path->parallel_safe = table->consider_parallel;
  path->parallel_workers = workers;
  return path;
}

void register_plan_nodes() {
  for (const CustomScanMethods* methods :
       {&kScanPlanMethods, &kAggregatePlanMethods, &kTopPlanMethods, &kJoinPlanMethods,
        &kWindowPlanMethods, &kSortPlanMethods})
    pg::call(RegisterCustomScanMethods, methods);
}

}  // namespace offload
