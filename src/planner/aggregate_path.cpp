#include "planner/aggregate_path.h"

#include <algorithm>
#include <cmath>

#include "executor/aggregate_node.h"
#include "planner/custom_paths.h"
#include "planner/distinct_path.h"
#include "planner/eligibility.h"
#include "planner/group_estimate.h"
#include "planner/join_chain.h"
#include "planner/notes.h"
#include "planner/planning.h"
#include "planner/scan_observer.h"
#include "postgres/settings.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/paths.h>
#include <optimizer/prep.h>
}

namespace offload {
namespace {

// Turning a group's words into a key or a partial state, in units of cpu_tuple_cost.
constexpr double kOutputValue = 3;
// PostgreSQL leaves cache misses out of its costs. Each group has several more on its way from the
// device, and in stock each row has one, unless a neighbour has just been to its group.
constexpr double kMissesOfGroup = 25;
constexpr double kMissOfRow = 7;
// On the host a group is hashed twice, which does not show among this many rows.
constexpr double kRowsToHideGroup = 200;
constexpr double kMaxInitialGroups = 16384;
constexpr double kLeastPooledGroups = 1024;
constexpr size_t kMostPoolBytes = 16 << 20;

// With room for an estimate that is too low. 0 if a pool would save little, or be too large.
int pool_words_for(double groups, size_t words_each) {
  const double most = std::min(kMostPoolBytes, get_hash_memory_limit()) / double{sizeof(uint64_t)};
  const double words = groups * words_each;
  return groups < kLeastPooledGroups || words > most ? 0
                                                     : static_cast<int>(std::min(2 * words, most));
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
                           std::min(request.grouping.groups - request.hidden_groups, input->rows));
  // This sizes the hash table, which grows if it must. Clearing one that is far too large would
  // take longer than the scan.
  step->numGroups = std::min(step->numGroups, kMaxInitialGroups);
  return &step->path;
}

// Whether PostgreSQL has a plan that a LIMIT will soon stop, as over an index.
bool ends_early(const PlannerInfo* root, UpperRelationKind stage, const RelOptInfo* output) {
  if (settings::device_is_forced() || root->tuple_fraction < 1 ||
      (stage != UPPERREL_DISTINCT &&
       (root->parse->hasWindowFuncs || root->parse->distinctClause != NIL)))
    return false;
  return std::ranges::any_of(pg::elements<Path>(output->pathlist), [&](const Path* path) {
    const double share = std::min(1.0, root->tuple_fraction / path->rows);
    return std::lerp(path->startup_cost, path->total_cost, share) < least_offload_cost() &&
           pg::call(pathkeys_contained_in, root->sort_pathkeys, path->pathkeys);
  });
}

void add_paths(PlannerInfo* root, RelOptInfo* input, RelOptInfo* output,
               const GroupRequest& request) {
  if (request.grouping.groups > std::max(kFewGroups, input->rows / kRowsToHideGroup))
    await_kernels();
  size_t words_each = 0;
  const auto note_shape = [&](Lowering& lowering, const std::vector<GroupOutput>& /*outputs*/) {
    words_each = lowering.scan().pipeline.shape().groups.words;
  };
  const ScanPaths scans = make_sink_paths(root, input, grouping_pipeline(request, note_shape));
  if (scans.serial == nullptr) return;
  pg::call(set_pathtarget_cost_width, root, request.partial_target);
  if (settings::device_is_forced()) output->pathlist = output->partial_pathlist = NIL;
  const double groups = request.grouping.groups;
  Path* parallel = output->consider_parallel && scans.partial != nullptr
                       ? make_aggregate_path(root, output, scans.partial, request, groups,
                                             pool_words_for(groups, words_each))
                       : nullptr;
  add_sink_plans(output, make_aggregate_path(root, output, scans.serial, request, groups),
                 parallel);
  Notes<OffloadedGrouping>::of(output) = {input, request, scans};
}

}  // namespace

const OffloadedGrouping* grouping_of(const RelOptInfo* output) {
  return Notes<OffloadedGrouping>::find(output);
}

PipelineRequest grouping_pipeline(
    const GroupRequest& request,
    const std::function<void(Lowering&, const std::vector<GroupOutput>&)>& then) {
  PipelineRequest pipeline{.target = request.input_target,
                           .sink = {.groups = request.grouping.groups}};
  for (const GroupOutput& output : request.grouping.outputs)
    pipeline.inputs.push_back(output.expression);
  pipeline.lower = [outputs = request.grouping.outputs, then](
                       Lowering& lowering, const std::vector<Expr*>& inputs) mutable {
    for (size_t index = 0; index < outputs.size(); ++index)
      outputs[index].expression = inputs[index];
    lower_grouping(lowering, outputs);
    if (then) then(lowering, outputs);
  };
  return pipeline;
}

Cost cost_of_groups(const GroupRequest& request, double groups) {
  return cpu_tuple_cost *
         (groups * request.grouping.outputs.size() * kOutputValue +
          std::max(0.0, groups * kMissesOfGroup - request.scattered_rows * kMissOfRow));
}

Path* make_aggregate_path(PlannerInfo* root, RelOptInfo* output, Path* scan,
                          const GroupRequest& request, double groups, int pool_words) {
  Path* partials =
      &make_upper_path(
           add_step(root, output, scan, request, false), kAggregatePlanMethods,
           aggregate_private_data(request.grouping.outputs, pool_words, request.grouping.groups))
           ->path;
  partials->parallel_aware = pool_words > 0;
  partials->rows =
      pool_words > 0 ? pg::call(clamp_row_est, groups / scan->parallel_workers) : groups;
  partials->total_cost += cost_of_groups(request, groups);
  partials->startup_cost = partials->total_cost;
  if (scan->parallel_workers > 0) partials = add_gather(root, output, partials);
  if (request.distinct) return finish_distinct_aggregates(root, output, partials, request);
  return add_step(root, output, partials, request, true);
}

void consider_aggregate(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                        RelOptInfo* output, void* extra) {
  if (!comes_from_tables(input) || !extension_is_installed()) return;
  try {
    if (may_be_worth_offloading(input) && !ends_early(root, stage, output)) {
      add_paths(root, input, output,
                stage == UPPERREL_DISTINCT
                    ? request_for_distinct(root, input)
                    : request_for_aggregates(root, input, output,
                                             static_cast<GroupPathExtraData*>(extra)));
    }
    ScanObserver::notify_step(root, Step::Aggregation, std::nullopt);
  } catch (const Declined& declined) {
    ScanObserver::notify_step(root, Step::Aggregation, declined);
  }
}

}  // namespace offload
