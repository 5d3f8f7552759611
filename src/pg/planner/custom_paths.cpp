#include "pg/planner/custom_paths.h"

#include <algorithm>
#include <limits>

#include "pg/nodes/aggregate_node.h"
#include "pg/nodes/join_node.h"
#include "pg/nodes/probe_node.h"
#include "pg/nodes/relabel_node.h"
#include "pg/nodes/scan_node.h"
#include "pg/nodes/top_node.h"
#include "pg/planner/placement.h"
#include "pg/planner/planning.h"
#include "pg/planner/scan_cost.h"
#include "pg/compat/settings.h"

extern "C" {
#include <optimizer/pathnode.h>
#include <optimizer/tlist.h>
}

namespace offload {
namespace {

constexpr double kSinkLeeway = 0.5;

// PostgreSQL does not copy paths, so ours can be longer than its own.
struct UpperPath {
  CustomPath custom;
  const CustomScanMethods* methods;
  PathTarget* columns;  // which a projection that is pushed into the path leaves as they are
  List* expressions;
};

Plan* plan_upper(PlannerInfo* /*root*/, RelOptInfo* /*output*/, CustomPath* path, List* targets,
                 List* /*clauses*/, List* children) {
  return pg::enter([&] {
    const auto* upper = reinterpret_cast<UpperPath*>(path);
    auto* node = pg::make_node<CustomScan>(T_CustomScan);
    node->scan.plan.targetlist = targets;
    node->flags = path->flags;
    node->custom_scan_tlist =
        pg::call(make_tlist_from_pathtarget,
                 upper->columns != nullptr ? upper->columns : path->path.pathtarget);
    node->custom_plans = children;
    node->custom_exprs = upper->expressions;
    node->custom_private = path->custom_private;
    node->methods = upper->methods;
    if (path->path.parallel_aware && upper->methods == &kJoinPlanMethods) share_inner_sides(node);
    if (upper->methods == &kAggregatePlanMethods) note_planned_aggregates(node->custom_scan_tlist);
    note_planned_node(reinterpret_cast<uintptr_t>(upper->methods));
    return &node->scan.plan;
  });
}

// The clauses arrive in the planner's final order, with any that a lateral join adds.
Plan* plan_scan(PlannerInfo* root, RelOptInfo* table, CustomPath* path, List* targets,
                List* clauses, List* /*children*/) {
  return pg::enter([&] {
    ScanPlan plan = ScanPlan::from_nodes(NIL, path->custom_private);
    const ScanClauses scan = scan_clauses(root, table, pg::elements<RestrictInfo>(clauses));
    const std::vector<PlacedCondition> placed = place_conditions(table->relid, scan).conditions;
    for (const auto& [clause, level] : scan.ordered) {
      plan.conditions.push_back(
          {clause->clause, std::ranges::find(placed, clause, &PlacedCondition::clause)->placement,
           level});
    }
    auto* node = pg::make_node<CustomScan>(T_CustomScan);
    node->scan.plan.targetlist = targets;
    node->scan.scanrelid = table->relid;
    node->flags = path->flags;
    node->custom_exprs = plan.expressions();
    node->custom_private = plan.private_data();
    node->methods = &kScanPlanMethods;
    note_planned_node(table->relid + std::hash<std::string>()(plan.devices.front().id));
    return &node->scan.plan;
  });
}

const CustomPathMethods kUpperPathMethods{"Offload", plan_upper};
const CustomPathMethods kScanPathMethods{kScanNodeName, plan_scan};

}  // namespace

CustomPath* make_upper_path(Path* child, const CustomScanMethods& methods, List* private_data,
                            List* expressions) {
  auto* upper = pg::make_node<UpperPath>(T_CustomPath);
  CustomPath* custom = &upper->custom;
  custom->path = *child;
  custom->path.type = T_CustomPath;
  custom->path.pathtype = T_CustomScan;
  custom->path.parallel_aware = false;
  custom->custom_paths = pg::to_list<Path>({child});
  custom->custom_private = private_data;
  custom->methods = &kUpperPathMethods;
  upper->methods = &methods;
  upper->expressions = expressions;
  if (&methods == &kJoinPlanMethods) {
    custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    custom->path.parallel_aware = child->parallel_workers > 0;
    upper->columns = child->pathtarget;
  }
  return custom;
}

Path* make_scan_path(PlannerInfo* root, RelOptInfo* table, const ScanPlan& plan, int workers) {
  auto* custom = pg::make_node<CustomPath>(T_CustomPath);
  custom->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;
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

bool is_offload_path(const Path* path) {
  if (IsA(path, ProjectionPath)) return is_offload_path(pg::as<ProjectionPath>(path)->subpath);
  if (IsA(path, AppendPath))
    return std::ranges::any_of(pg::elements<Path>(pg::as<AppendPath>(path)->subpaths),
                               is_offload_path);
  if (!IsA(path, CustomPath)) return false;
  const CustomPathMethods* methods = pg::as<CustomPath>(path)->methods;
  return methods == &kScanPathMethods || methods == &kUpperPathMethods;
}

Path* add_gather(PlannerInfo* root, RelOptInfo* output, Path* partial) {
  double rows = partial->rows * partial->parallel_workers;
  if (partial->pathkeys != NIL) {
    return &pg::call(create_gather_merge_path, root, output, partial, partial->pathtarget,
                     partial->pathkeys, nullptr, &rows)
                ->path;
  }
  return &pg::call(create_gather_path, root, output, partial, partial->pathtarget, nullptr, &rows)
              ->path;
}

// A plain scan saves a sink's launches, but is far slower if more rows pass than are expected. So
// `auto` takes the sink even where it seems to cost a little more.
void add_sink_plans(RelOptInfo* output, Path* serial, Path* parallel) {
  const auto lowest_cost = [&] {
    Cost lowest = std::numeric_limits<Cost>::infinity();
    for (const Path* other : pg::elements<Path>(output->pathlist))
      lowest = std::min(lowest, other->total_cost);
    return lowest;
  };
  Cost to_beat = lowest_cost() + (settings::device_is_forced() ? 0 : kSinkLeeway * setup_cost());
  for (Path* path : {serial, parallel}) {
    if (path == nullptr) continue;
    if (path->total_cost < to_beat) {
      to_beat = path->total_cost;
      path->total_cost = std::min(path->total_cost, lowest_cost() / kClearMargin);
      path->startup_cost = std::min(path->startup_cost, path->total_cost);
    }
    pg::call(add_path, output, path);
  }
}

void register_plan_nodes() {
  for (const CustomScanMethods* methods :
       {&kScanPlanMethods, &kAggregatePlanMethods, &kRelabelPlanMethods, &kTopPlanMethods,
        &kJoinPlanMethods, &kProbePlanMethods})
    pg::call(RegisterCustomScanMethods, methods);
}

}  // namespace offload
