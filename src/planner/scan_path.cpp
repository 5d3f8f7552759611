#include "planner/scan_path.h"

#include <algorithm>

#include "client/devices.h"
#include "executor/scan_node.h"
#include "planner/eligibility.h"
#include "planner/placement.h"
#include "planner/replanning.h"
#include "planner/residency.h"
#include "planner/scan_cost.h"
#include "planner/scan_observer.h"
#include "postgres/settings.h"

extern "C" {
#include <optimizer/pathnode.h>
#include <optimizer/paths.h>
}

namespace offload {
namespace {

set_rel_pathlist_hook_type next_hook = nullptr;

// The clauses arrive in the planner's final order, with any that a lateral join adds.
Plan* plan_scan(PlannerInfo* /*root*/, RelOptInfo* table, CustomPath* path, List* targets,
                List* clauses, List* /*children*/) {
  return pg::enter([&] {
    ScanPlan plan = ScanPlan::from_nodes(pg::as<List>(linitial(path->custom_private)),
                                         pg::as<List>(lsecond(path->custom_private)));
    for (const PlacedCondition& condition :
         place_conditions(table->relid, pg::elements<RestrictInfo>(clauses)).conditions) {
      plan.conditions.push_back({condition.clause->clause, condition.placement});
    }
    auto* node = pg::make_node<CustomScan>(T_CustomScan);
    node->scan.plan.targetlist = targets;
    node->scan.scanrelid = table->relid;
    node->flags = path->flags;
    node->custom_exprs = plan.expressions();
    node->custom_private = plan.private_data();
    node->methods = &kScanPlanMethods;
    return &node->scan.plan;
  });
}

const CustomPathMethods kPathMethods{kScanNodeName, plan_scan};

Path* make_path(PlannerInfo* root, RelOptInfo* table, const ScanPlan& plan, const ScanCost& cost,
                int workers) {
  auto* custom = pg::make_node<CustomPath>(T_CustomPath);
  custom->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;
  custom->custom_private = pg::to_list<List>({plan.expressions(), plan.private_data()});
  custom->methods = &kPathMethods;
  Path* path = &custom->path;
  path->pathtype = T_CustomScan;
  path->parent = table;
  path->pathtarget = table->reltarget;
  path->param_info = pg::call(get_baserel_parampathinfo, root, table, table->lateral_relids);
  path->parallel_aware = workers > 0;
  path->parallel_safe = table->consider_parallel;
  path->parallel_workers = workers;
  cost.apply_to(path);
  // It returns only rechecks.
  if (plan.aggregates()) path->rows = 1;
  return path;
}

bool has_cheap_path(const RelOptInfo* table) {
  return std::ranges::any_of(pg::elements<Path>(table->pathlist), [&](const Path* path) {
    return bms_equal(PATH_REQ_OUTER(path), table->lateral_relids) &&
           path->total_cost < least_offload_cost();
  });
}

ScanPaths make_paths(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan,
                     const PlannedGrouping& grouping) {
  replan_after_long_runs(root);
  ScanPaths paths{.plan = {.devices = planned_devices(selected_devices()),
                           .device_is_forced = settings::device_is_forced(),
                           .grouping = grouping}};
  const ScanPlan& plan = paths.plan;
  if (plan.devices.empty()) return paths;

  const ResidentPages resident = estimate_residency(root->simple_rte_array[table->relid]->relid,
                                                    scan.lowered.columns, plan.devices);
  const ScanCost cost(root, table, scan, resident, plan.devices.front().is_gpu);
  paths.serial = make_path(root, table, plan, cost, 0);
  if (table->consider_parallel && table->lateral_relids == nullptr && cost.useful_workers() > 0) {
    paths.partial = make_path(root, table, plan, cost, cost.useful_workers());
  }
  return paths;
}

void consider_offload(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  const bool forced = settings::device_is_forced();
  if ((!forced && has_cheap_path(table)) || find_obstacle(table, entry) ||
      !extension_is_installed())
    return;
  const PlacedScan scan =
      place_conditions(table->relid, in_scan_order(root, table->baserestrictinfo));
  if (!scan.uses_device()) return;
  const ScanPaths paths = make_paths(root, table, scan, {});
  if (paths.serial == nullptr) return;
  if (forced) table->pathlist = table->partial_pathlist = NIL;
  pg::call(add_path, table, paths.serial);
  if (paths.partial != nullptr) pg::call(add_partial_path, table, paths.partial);
}

void add_scan_paths(PlannerInfo* root, RelOptInfo* table, Index index, RangeTblEntry* entry) {
  if (next_hook != nullptr) next_hook(root, table, index, entry);
  ScanObserver::notify(root, table, entry);
  // The children of a partitioned or inherited table come here by themselves.
  if (!settings::enabled() || entry->rtekind != RTE_RELATION || entry->inh ||
      table->baserestrictinfo == NIL || is_dummy_rel(table)) {
    return;
  }
  pg::enter([&] { consider_offload(root, table, entry); });
}

}  // namespace

ScanPaths make_grouping_scan_paths(PlannerInfo* root, RelOptInfo* table,
                                   const PlannedGrouping& grouping) {
  if (std::optional<Declined> obstacle = find_obstacle(table, root->simple_rte_array[table->relid]))
    throw Declined(*obstacle);
  return make_paths(root, table,
                    place_conditions(table->relid, in_scan_order(root, table->baserestrictinfo),
                                     grouping.outputs),
                    grouping);
}

void install_scan_hook() {
  pg::call(RegisterCustomScanMethods, &kScanPlanMethods);
  next_hook = std::exchange(set_rel_pathlist_hook, add_scan_paths);
}

}  // namespace offload
