#include "planner/aggregate_path.h"

#include <algorithm>

#include "executor/aggregate_node.h"
#include "executor/relabel_node.h"
#include "planner/distinct_path.h"
#include "planner/eligibility.h"
#include "planner/group_request.h"
#include "planner/scan_cost.h"
#include "planner/scan_observer.h"
#include "planner/scan_path.h"
#include "postgres/settings.h"
#include "postgres/versions.h"

extern "C" {
#include <optimizer/appendinfo.h>
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/planner.h>
#include <optimizer/prep.h>
#include <optimizer/tlist.h>
}

namespace offload {
namespace {

// Turning a group's words into a key or a partial state, in units of cpu_tuple_cost.
constexpr double kOutputValue = 3;
constexpr double kMaxInitialGroups = 16384;

create_upper_paths_hook_type next_hook = nullptr;

Plan* plan_aggregate(PlannerInfo* /*root*/, RelOptInfo* /*output*/, CustomPath* path, List* targets,
                     List* /*clauses*/, List* children) {
  return pg::enter([&] {
    auto* node = pg::make_node<CustomScan>(T_CustomScan);
    node->scan.plan.targetlist = targets;
    node->custom_scan_tlist = pg::call(make_tlist_from_pathtarget, path->path.pathtarget);
    node->custom_plans = children;
    node->custom_private = path->custom_private;
    node->methods = &kAggregatePlanMethods;
    return &node->scan.plan;
  });
}

const CustomPathMethods kPathMethods{kAggregateNodeName, plan_aggregate};

void collect_leaves(PlannerInfo* root, RelOptInfo* table, std::vector<RelOptInfo*>& leaves) {
  if (table == nullptr || is_dummy_rel(table)) return;
  if (!root->simple_rte_array[table->relid]->inh) return leaves.push_back(table);
  for (const AppendRelInfo* link : pg::elements<AppendRelInfo>(root->append_rel_list)) {
    if (link->parent_relid == table->relid)
      collect_leaves(root, root->simple_rel_array[link->child_relid], leaves);
  }
}

PlannedGrouping in_terms_of(PlannerInfo* root, RelOptInfo* leaf, PlannedGrouping grouping) {
  if (leaf->top_parent_relids == nullptr) return grouping;
  for (GroupOutput& output : grouping.outputs) {
    output.expression =
        pg::as<Expr>(pg::call(pg::in_terms_of_child, root, pg::as<Node>(output.expression), leaf));
  }
  return grouping;
}

PathTarget* in_terms_of(PlannerInfo* root, RelOptInfo* leaf, PathTarget* target) {
  if (leaf->top_parent_relids == nullptr) return target;
  PathTarget* own = pg::call(copy_pathtarget, target);
  own->exprs = pg::as<List>(pg::call(pg::in_terms_of_child, root, pg::as<Node>(own->exprs), leaf));
  return own;
}

// The scans of all the table's partitions, as one path of each kind.
ScanPaths scan_all(PlannerInfo* root, RelOptInfo* table, const GroupRequest& request) {
  std::vector<RelOptInfo*> leaves;
  collect_leaves(root, table, leaves);
  List* serial = NIL;
  List* whole = NIL;  // in the parallel plan, one worker's job each
  List* shared = NIL;
  ScanPaths all;
  int workers = 0;
  for (RelOptInfo* leaf : leaves) {
    all = make_grouping_scan_paths(root, leaf, in_terms_of(root, leaf, request.grouping));
    if (all.serial == nullptr) return all;
    all.serial->pathtarget = in_terms_of(root, leaf, request.input_target);
    if (all.partial != nullptr) all.partial->pathtarget = all.serial->pathtarget;
    if (leaf == table) return all;
    serial = pg::call(lappend, serial, all.serial);
    List*& parallel = all.partial != nullptr ? shared : whole;
    parallel = pg::call(lappend, parallel, all.partial != nullptr ? all.partial : all.serial);
    if (all.partial != nullptr) workers = std::max(workers, all.partial->parallel_workers);
  }
  if (leaves.empty()) return {};
  const auto append = [&](List* paths, List* partial_paths, int count) {
    AppendPath* members = pg::call(create_append_path, root, table, paths, partial_paths, NIL,
                                   nullptr, count, count > 0, -1);
    members->path.pathtarget = request.input_target;
    return &members->path;
  };
  all.serial = append(serial, NIL, 0);
  all.partial = workers > 0 && table->consider_parallel && enable_parallel_append
                    ? append(whole, shared, workers)
                    : nullptr;
  return all;
}

Path* add_step(PlannerInfo* root, RelOptInfo* output, Path* input, const GroupRequest& request,
               bool is_final) {
  AggSplit split = is_final ? AGGSPLIT_FINAL_DESERIAL : AGGSPLIT_INITIAL_SERIAL;
  AggClauseCosts costs{};
  if (request.has_aggregates) {
    pg::call(get_agg_clause_costs, root, split, &costs);
  } else {
    split = AGGSPLIT_SIMPLE;
  }
  AggPath* step = pg::call(create_agg_path, root, output, input,
                           is_final ? request.final_target : request.partial_target,
                           request.clauses == NIL ? AGG_PLAIN : AGG_HASHED, split, request.clauses,
                           is_final ? request.having : NIL, &costs,
                           std::min(request.grouping.groups, input->rows));
  // This sizes the hash table, which grows if it must. Clearing one that is far too large would
  // take longer than the scan.
  step->numGroups = std::min(step->numGroups, kMaxInitialGroups);
  return &step->path;
}

Path* make_path(PlannerInfo* root, RelOptInfo* output, Path* scan, const ScanPlan& devices,
                const GroupRequest& request) {
  Path* host = add_step(root, output, scan, request, false);
  auto* custom = pg::make_node<CustomPath>(T_CustomPath);
  custom->path = *host;
  custom->path.type = T_CustomPath;
  custom->path.pathtype = T_CustomScan;
  custom->path.rows = request.grouping.groups;
  custom->path.total_cost +=
      request.grouping.groups * request.grouping.outputs.size() * kOutputValue * cpu_tuple_cost;
  custom->path.startup_cost = custom->path.total_cost;
  custom->custom_paths = pg::to_list<Path>({host});
  custom->custom_private = devices.private_data();
  custom->methods = &kPathMethods;

  Path* partials = &custom->path;
  if (scan->parallel_workers > 0) {
    double rows = partials->rows * scan->parallel_workers;
    partials = &pg::call(create_gather_path, root, output, partials, request.partial_target,
                         nullptr, &rows)
                    ->path;
  }
  if (request.distinct) return finish_distinct_aggregates(root, output, partials, request);
  return add_step(root, output, partials, request, true);
}

void add_paths(PlannerInfo* root, RelOptInfo* input, RelOptInfo* output,
               const GroupRequest& request) {
  const ScanPaths scans = scan_all(root, input, request);
  if (scans.serial == nullptr) return;
  pg::call(set_pathtarget_cost_width, root, request.partial_target);
  if (settings::device_is_forced()) output->pathlist = output->partial_pathlist = NIL;
  pg::call(add_path, output, make_path(root, output, scans.serial, scans.plan, request));
  if (scans.partial != nullptr && output->consider_parallel) {
    pg::call(add_path, output, make_path(root, output, scans.partial, scans.plan, request));
  }
}

void consider_offload(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                      RelOptInfo* output, void* extra) {
  if (!settings::device_is_forced() &&
      input->cheapest_total_path->total_cost < least_offload_cost()) {
    return ScanObserver::notify_grouping(root, input, std::nullopt);
  }
  if (!extension_is_installed()) return;
  try {
    add_paths(
        root, input, output,
        stage == UPPERREL_DISTINCT
            ? request_for_distinct(root, input)
            : request_for_aggregates(root, input, output, static_cast<GroupPathExtraData*>(extra)));
    ScanObserver::notify_grouping(root, input, std::nullopt);
  } catch (const Declined& declined) {
    ScanObserver::notify_grouping(root, input, declined);
  }
}

void add_aggregate_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                         RelOptInfo* output, void* extra) {
  if (next_hook != nullptr) next_hook(root, stage, input, output, extra);
  if (!settings::enabled() || (stage != UPPERREL_GROUP_AGG && stage != UPPERREL_DISTINCT) ||
      input->reloptkind != RELOPT_BASEREL || input->rtekind != RTE_RELATION ||
      input->lateral_relids != nullptr) {
    return;
  }
  pg::enter([&] { consider_offload(root, stage, input, output, extra); });
}

}  // namespace

void install_aggregate_hook() {
  pg::call(RegisterCustomScanMethods, &kAggregatePlanMethods);
  pg::call(RegisterCustomScanMethods, &kRelabelPlanMethods);
  next_hook = std::exchange(create_upper_paths_hook, add_aggregate_paths);
}

}  // namespace offload
