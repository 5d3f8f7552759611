#include "planner/distinct_path.h"

#include <algorithm>

#include "executor/relabel_node.h"
#include "planner/custom_paths.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <nodes/makefuncs.h>
#include <optimizer/pathnode.h>
#include <optimizer/paths.h>
#include <optimizer/prep.h>
#include <optimizer/tlist.h>
}

namespace offload {
namespace {

Path* relabel(AggPath* step, PathTarget* labels) {
  Path* path = &make_upper_path(&step->path, kRelabelPlanMethods)->path;
  path->pathtarget = labels;
  return path;
}

Expr* at_most_one(Expr* count) {
  auto* least = pg::make_node<MinMaxExpr>(T_MinMaxExpr);
  least->minmaxtype = INT8OID;
  least->op = IS_LEAST;
  Const* one = pg::call(makeConst, INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(1), false,
                        FLOAT8PASSBYVAL);
  least->args = pg::to_list<Expr>({count, &one->xpr});
  return &least->xpr;
}

// One row for each value in each group, in which the state of a count(DISTINCT) is 0 or 1.
Path* merge_equal_values(PlannerInfo* root, RelOptInfo* output, Path* partials,
                         const GroupRequest& request) {
  PathTarget* target = pg::call(copy_pathtarget, request.partial_target);
  target->exprs = NIL;
  for (Expr* column : pg::elements<Expr>(request.partial_target->exprs)) {
    if (IsA(column, Aggref)) {
      // It keeps the type of its partial state. The planner splits it again.
      auto* merged = pg::as<Aggref>(pg::call(copyObjectImpl, column));
      merged->aggsplit = AGGSPLIT_SIMPLE;
      column = std::ranges::count(request.distinct->counts, merged->aggno) > 0
                   ? at_most_one(&merged->xpr)
                   : &merged->xpr;
    }
    target->exprs = pg::call(lappend, target->exprs, column);
  }
  AggClauseCosts costs{};
  pg::call(get_agg_clause_costs, root, kMergePartials, &costs);
  return relabel(pg::call(create_agg_path, root, output, partials, target, AGG_HASHED,
                          kMergePartials, request.clauses, NIL, &costs, request.grouping.groups),
                 request.partial_target);
}

// PostgreSQL cannot hash the groups of a DISTINCT aggregate.
Path* sort_by_keys(PlannerInfo* root, RelOptInfo* output, Path* rows, List* clauses) {
  List* order = pg::call(make_pathkeys_for_sortclauses, root, clauses, root->processed_tlist);
  return order == NIL ? rows : &pg::call(create_sort_path, root, output, rows, order, -1.0)->path;
}

}  // namespace

Path* finish_distinct_aggregates(PlannerInfo* root, RelOptInfo* output, Path* partials,
                                 const GroupRequest& request) {
  const DistinctAggregates& distinct = *request.distinct;
  const bool has_states = request.has_aggregates;
  Path* input = has_states ? merge_equal_values(root, output, partials, request)
                           : sort_by_keys(root, output, partials, distinct.clauses);
  const AggSplit split = has_states ? AGGSPLIT_FINAL_DESERIAL : AGGSPLIT_SIMPLE;
  const AggStrategy by_keys = has_states ? AGG_HASHED : AGG_SORTED;
  AggClauseCosts costs{};
  pg::call(get_agg_clause_costs, root, split, &costs);
  return relabel(pg::call(create_agg_path, root, output, input, request.final_target,
                          distinct.clauses == NIL ? AGG_PLAIN : by_keys, split, distinct.clauses,
                          request.having, &costs, distinct.groups),
                 output->reltarget);
}

}  // namespace offload
