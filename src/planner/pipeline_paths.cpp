#include "planner/pipeline_paths.h"

#include "planner/eligibility.h"

#include "postgres/versions.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/tlist.h>
}

namespace offload {
namespace {

// Partitions lower alike, and their neighbours show about how much of them is resident.
constexpr size_t kExaminedPartitions = 8;

void collect_leaves(PlannerInfo* root, RelOptInfo* table, std::vector<RelOptInfo*>& leaves) {
  if (table == nullptr || is_dummy_rel(table)) return;
  if (!root->simple_rte_array[table->relid]->inh) return leaves.push_back(table);
  for (const AppendRelInfo* link : pg::elements<AppendRelInfo>(root->append_rel_list)) {
    if (link->parent_relid == table->relid)
      collect_leaves(root, root->simple_rel_array[link->child_relid], leaves);
  }
}

List* in_terms_of(PlannerInfo* root, RelOptInfo* leaf, List* expressions) {
  if (leaf->top_parent_relids == nullptr) return expressions;
  return pg::as<List>(pg::call(pg::in_terms_of_child, root, pg::as<Node>(expressions), leaf));
}

PlacedScan lower_leaf(PlannerInfo* root, RelOptInfo* leaf, const PipelineRequest& request) {
  const ScanClauses clauses = scan_clauses(root, leaf);
  Lowering lowering(leaf->relid, {.host_columns = request.allows_host_columns});
  PlacedScan scan{lower_all_conditions(lowering, clauses)};
  const std::vector<Expr*> inputs =
      pg::elements<Expr>(in_terms_of(root, leaf, pg::to_list(request.inputs)));
  request.lower(lowering, inputs);
  check_host_columns(lowering.scan(), clauses, inputs);
  scan.lowered = std::move(lowering.scan());
  return scan;
}

}  // namespace

DeviceChoice with_scans(DeviceChoice choice, PlannerInfo* root, RelOptInfo* table,
                        const PipelineRequest& request) {
  if (table->rtekind != RTE_RELATION) throw Declined{"the rows do not come straight from a table"};
  if (table->lateral_relids != nullptr) throw Declined{"the table's scan refers to another table"};
  std::vector<RelOptInfo*> leaves;
  collect_leaves(root, table, leaves);
  const size_t stride = leaves.size() / kExaminedPartitions + 1;
  PlacedScan scan;

  SinkEstimate sink = request.sink;
  sink.rows_back /= std::max<size_t>(1, leaves.size());
  for (size_t index = 0; index < leaves.size(); ++index) {
    RelOptInfo* leaf = leaves[index];
    const RangeTblEntry* entry = root->simple_rte_array[leaf->relid];
    if (std::optional<Declined> obstacle = find_obstacle(root, leaf, entry))
      throw Declined(*obstacle);
    if (index % stride == 0) {
      scan = lower_leaf(root, leaf, request);
      choice.examine(entry->relid, scan.lowered, scan.lowered.pipeline.has_sink());
    }
    ScanDemand demand(root, leaf, scan, sink);
    if (scan.lowered.pipeline.sink) demand.share_setup(leaves.size());
    choice.add_scan(leaf, demand);
  }
  return choice;
}

ScanPaths make_pipeline_paths(const DeviceChoice& choice, PlannerInfo* root, RelOptInfo* table,
                              PathTarget* columns) {
  List* serial = NIL;
  List* whole = NIL;  // in the parallel plan, one worker's job each
  List* shared = NIL;
  int workers = 0;
  for (const ScanPaths& paths : choice.make_paths(root)) {
    if (paths.serial == nullptr) return {};
    PathTarget* target = paths.serial->pathtarget = pg::call(copy_pathtarget, columns);
    target->exprs = in_terms_of(root, paths.serial->parent, target->exprs);
    if (paths.partial != nullptr) paths.partial->pathtarget = target;
    if (paths.serial->parent == table) return paths;
    serial = pg::call(lappend, serial, paths.serial);
    List*& parallel = paths.partial != nullptr ? shared : whole;
    parallel = pg::call(lappend, parallel, paths.partial != nullptr ? paths.partial : paths.serial);
    if (paths.partial != nullptr) workers = std::max(workers, paths.partial->parallel_workers);
  }
  if (serial == NIL) return {};
  const auto append = [&](List* paths, List* partial_paths, int count) {
    Path* members = &pg::call(create_append_path, root, table, paths, partial_paths, NIL, nullptr,
                              count, count > 0, -1)
                         ->path;
    members->pathtarget = columns;
    // Hardly any row passes through it.
    members->total_cost =
        std::max(members->startup_cost, members->total_cost - members->rows * cpu_tuple_cost / 2);
    return members;
  };
  const bool is_parallel = workers > 0 && table->consider_parallel && enable_parallel_append;
  return {append(serial, NIL, 0), is_parallel ? append(whole, shared, workers) : nullptr};
}

}  // namespace offload
