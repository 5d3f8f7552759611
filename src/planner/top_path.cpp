#include "planner/top_path.h"

#include <algorithm>

#include "executor/top_node.h"
#include "lowering/hoisting.h"
#include "lowering/ranking.h"
#include "planner/aggregate_path.h"
#include "planner/custom_paths.h"
#include "planner/eligibility.h"
#include "planner/join_chain.h"
#include "planner/scan_observer.h"
#include "postgres/settings.h"

extern "C" {
#include <optimizer/clauses.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

constexpr double kGuessedRows = 100;
// The threshold tightens as the scan goes on, so more rows come back than are wanted.
constexpr double kCandidatesPerRow = 3;
constexpr double kSingleRowShare = 0.99;

struct TopRequest {
  PathTarget* target;
  List* limits = NIL;
  double rows = 0;
  std::vector<SortColumn> columns;

  [[nodiscard]] Expr* key(const SortColumn& column) const {
    return column.column < 0 ? nullptr : pg::as<Expr>(list_nth(target->exprs, column.column));
  }
};

SortColumn find_column(const PathTarget* target, const SortGroupClause* clause) {
  SortColumn found{-1, false, clause->nulls_first};
  for (int column = 0; column < list_length(target->exprs); ++column) {
    if (get_pathtarget_sortgroupref(target, column) != clause->tleSortGroupRef) continue;
    const TypeCacheEntry* order =
        pg::call(lookup_type_cache, pg::type_of(pg::as<Expr>(list_nth(target->exprs, column))),
                 TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    found.descending = clause->sortop == order->gt_opr;
    if (found.descending || clause->sortop == order->lt_opr) found.column = column;
  }
  return found;
}

TopRequest make_request(PlannerInfo* root, const RelOptInfo* input) {
  const Query* query = root->parse;
  if (query->rowMarks != NIL)
    throw Declined{"rows that are being locked may turn out not to count"};
  if (query->hasTargetSRFs) throw Declined{"the select list has a set-returning function"};
  TopRequest request{input->cheapest_total_path->pathtarget};
  if (pg::call(contain_volatile_functions, pg::as<Node>(request.target->exprs)))
    throw Declined{"a volatile function must be called for every row"};
  for (Node* limit : {query->limitCount, query->limitOffset}) {
    if (limit == nullptr) continue;
    if (!is_argument(pg::as<Expr>(limit)))
      throw Declined{"LIMIT or OFFSET cannot be computed ahead of the scan"};
    request.limits = pg::call(lappend, request.limits, pg::call(copyObjectImpl, limit));
    const std::optional<Datum> value = constant_value(pg::as<Expr>(limit));
    request.rows += value ? static_cast<double>(DatumGetInt64(*value)) : kGuessedRows;
  }
  if (request.rows > kMaxTopRows)
    throw Declined{format_text("more than {} rows are wanted", kMaxTopRows)};
  for (const SortGroupClause* clause : pg::elements<SortGroupClause>(query->sortClause))
    request.columns.push_back(find_column(request.target, clause));
  return request;
}

Path* finish(PlannerInfo* root, RelOptInfo* output, Path* input, const TopRequest& request) {
  Path* path = &make_upper_path(input, kTopPlanMethods,
                                top_private_data(request.columns, root->parse->limitOption ==
                                                                      LIMIT_OPTION_WITH_TIES),
                                request.limits)
                    ->path;
  path->parent = output;
  path->startup_cost = path->total_cost;
  path->parallel_safe = path->parallel_safe &&
                        pg::call(is_parallel_safe, root, pg::as<Node>(request.limits)) &&
                        pg::call(is_parallel_safe, root, pg::as<Node>(request.target->exprs));
  if (path->parallel_workers > 0 && !path->parallel_safe) return nullptr;
  // Each worker sorts, or without its device it would send every row to the leader.
  path = &pg::call(create_sort_path, root, output, path, root->sort_pathkeys, request.rows)->path;
  if (path->parallel_workers > 0) path = add_gather(root, output, path);
  PathTarget* shown = root->upper_targets[UPPERREL_FINAL];
  return shown == request.target
             ? path
             : &pg::call(create_projection_path, root, output, path, shown)->path;
}

ScanPaths paths_over_rows(PlannerInfo* root, RelOptInfo* input, const TopRequest& request) {
  PipelineRequest pipeline{.target = request.target,
                           .sink = {.rows_back = kCandidatesPerRow * request.rows}};
  for (const SortColumn& column : request.columns) {
    if (column.column < 0) break;
    pipeline.inputs.push_back(request.key(column));
  }
  pipeline.lower = [&](Lowering& lowering, const std::vector<Expr*>& inputs) {
    std::vector<SortKey> keys;
    for (const SortColumn& column : request.columns)
      keys.push_back({keys.size() < inputs.size() ? inputs[keys.size()] : nullptr,
                      column.descending, column.nulls_first});
    lower_ranking(lowering, keys);
  };
  return make_sink_paths(root, input, pipeline);
}

bool is_output(const Expr* key, const GroupOutput& output) {
  if (key == nullptr || !IsA(key, Aggref)) return pg::call(equal, key, output.expression);
  return IsA(output.expression, Aggref) &&
         pg::as<Aggref>(output.expression)->aggno == pg::as<Aggref>(key)->aggno;
}

// Groups can be ranked only where all of them are: on one device, for one process.
Path* path_over_groups(PlannerInfo* root, RelOptInfo* grouped, const OffloadedGrouping& grouping,
                       const TopRequest& request) {
  const GroupRequest& groups = grouping.request;
  if (groups.having != NIL) throw Declined{"HAVING may drop the first groups"};
  if (groups.distinct)
    throw Declined{"the groups of a DISTINCT aggregate are finished on the host"};
  if (groups.clauses == NIL) throw Declined{"there is only one group"};
  const std::vector<GroupOutput>& planned = groups.grouping.outputs;
  bool keeps_ties = false;
  const auto measure = [&](Lowering& lowering, const std::vector<GroupOutput>& outputs) {
    std::vector<SortKey> keys;
    for (const SortColumn& column : request.columns) {
      const size_t index = std::ranges::find_if(planned,
                                                [&](const GroupOutput& one) {
                                                  return is_output(request.key(column), one);
                                                }) -
                           planned.begin();
      keys.push_back({index < outputs.size() ? outputs[index].expression : nullptr,
                      column.descending, column.nulls_first});
    }
    keeps_ties = measure_groups(lowering, outputs, keys).keeps_ties;
  };
  const double all = groups.grouping.groups;
  PipelineRequest pipeline = grouping_pipeline(groups, measure);
  pipeline.sink.unranked = cost_of_groups(groups, all);
  Path* scan = make_sink_paths(root, grouping.input, pipeline).serial;
  if (scan == nullptr) return nullptr;
  // Groups of one row all have the same count.
  const Expr* first = request.key(request.columns.front());
  const bool all_tie = keeps_ties && !settings::device_is_forced() && IsA(first, Aggref) &&
                       pg::as<Aggref>(first)->aggstar &&
                       all > kSingleRowShare * grouping.input->rows;
  return make_aggregate_path(root, grouped, scan, groups,
                             all_tie ? all : std::clamp(2 * request.rows, 1.0, all));
}

void add_paths(PlannerInfo* root, RelOptInfo* input, RelOptInfo* output,
               const OffloadedGrouping* grouping) {
  const TopRequest request = make_request(root, input);
  const ScanPaths paths = grouping != nullptr
                              ? ScanPaths{path_over_groups(root, input, *grouping, request)}
                              : paths_over_rows(root, input, request);
  if (paths.serial == nullptr) return;
  // A parallel OffloadAgg is offloaded too, and may be faster.
  if (settings::device_is_forced() && (grouping == nullptr || grouping->scans.partial == nullptr))
    output->pathlist = output->partial_pathlist = NIL;
  const bool may_be_parallel = output->consider_parallel && paths.partial != nullptr;
  add_sink_plans(output, finish(root, output, paths.serial, request),
                 may_be_parallel ? finish(root, output, paths.partial, request) : nullptr);
}

}  // namespace

void consider_top(PlannerInfo* root, RelOptInfo* input, RelOptInfo* output) {
  Node* limit = root->parse->limitCount;
  if (limit == nullptr || is_null_constant(pg::as<Expr>(limit)) || root->sort_pathkeys == NIL)
    return;
  const OffloadedGrouping* grouping = grouping_of(input);
  if ((grouping == nullptr && !comes_from_tables(input)) || !extension_is_installed()) return;
  try {
    if (grouping != nullptr || may_be_worth_offloading(input))
      add_paths(root, input, output, grouping);
    ScanObserver::notify_step(root, Step::Top, std::nullopt);
  } catch (const Declined& declined) {
    ScanObserver::notify_step(root, Step::Top, declined);
  }
}

}  // namespace offload
