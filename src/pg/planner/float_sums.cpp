#include "pg/planner/float_sums.h"

#include <algorithm>

#include "pg/compat/declined.h"
#include "pg/compat/settings.h"
#include "pg/lower/float_aggregates.h"

namespace offload {
namespace {

// Returns null unless the node calls one of PostgreSQL's own aggregates of floats.
Oid* stock_float_function(Node* node) {
  Oid* function = IsA(node, Aggref)       ? &pg::as<Aggref>(node)->aggfnoid
                  : IsA(node, WindowFunc) ? &pg::as<WindowFunc>(node)->winfnoid
                                          : nullptr;
  return function != nullptr && is_stock_float_aggregate(*function) ? function : nullptr;
}

bool any_call(const ::Plan* plan, const std::function<bool(Node*)>& test) {
  if (IsA(plan, ForeignScan)) return pg::any_node(pg::as<ForeignScan>(plan)->fdw_scan_tlist, test);
  if (IsA(plan, CustomScan)) return pg::any_node(pg::as<CustomScan>(plan)->custom_scan_tlist, test);
  if (!IsA(plan, Agg) && !IsA(plan, WindowAgg)) return false;
  return pg::any_node(plan->targetlist, test) || pg::any_node(plan->qual, test);
}

// Twins share no state where PostgreSQL's own do, and theirs is serialised between workers.
void use_twins(::Plan* plan) {
  any_call(plan, [](Node* node) {
    Oid* function = stock_float_function(node);
    if (function != nullptr) *function = exact_twin_of(*function);
    if (!IsA(node, Aggref)) return false;
    auto* aggregate = pg::as<Aggref>(node);
    aggregate->aggtransno = aggregate->aggno;
    if (function == nullptr) return false;
    aggregate->aggtranstype = INTERNALOID;
    if (DO_AGGSPLIT_SKIPFINAL(aggregate->aggsplit)) aggregate->aggtype = BYTEAOID;
    return false;
  });
}

// Gives the columns that pass a partial state on its new type. With eager aggregation, states also
// pass through either side of a join.
void follow_new_types(::Plan* plan) {
  const std::vector<::Plan*> children = pg::child_plans(plan);
  std::ranges::for_each(children, follow_new_types);
  for (const List* expressions : {plan->targetlist, plan->qual}) {
    pg::any_node(expressions, [&](Node* node) {
      auto* column = pg::as<Var>(node);
      if (!IsA(node, Var) || children.empty() || column->varattno <= 0) return false;
      const ::Plan* input = column->varno == OUTER_VAR   ? children.front()
                            : column->varno == INNER_VAR ? plan->righttree
                                                         : nullptr;
      if (input != nullptr &&
          pg::type_of(list_nth_node(TargetEntry, input->targetlist, column->varattno - 1)->expr) ==
              BYTEAOID)
        column->vartype = BYTEAOID;
      return false;
    });
  }
}

}  // namespace

void check_float_sum(const Aggref* aggregate) {
  if (!settings::float_aggregates()) throw Declined{"pg_offload.float_aggregates is off"};
  if (is_stock_float_aggregate(aggregate->aggfnoid) &&
      exact_twin_of(aggregate->aggfnoid) == InvalidOid) {
    throw Declined{
        "this database has no exact aggregate of floats in place of PostgreSQL's",
        "Run ALTER EXTENSION pg_offload UPDATE, and let PUBLIC execute both aggregates."};
  }
}

std::vector<::Plan*> nodes_with_float_sums(PlannedStmt* statement) {
  std::vector<::Plan*> found;
  pg::for_each_plan(statement, [&](::Plan* plan) {
    if (any_call(plan, [](Node* node) { return stock_float_function(node) != nullptr; }))
      found.push_back(plan);
  });
  return found;
}

bool use_exact_float_sums(PlannedStmt* statement) {
  const std::vector<::Plan*> nodes = nodes_with_float_sums(statement);
  for (const ::Plan* plan : nodes) {
    const auto must_stay = [&](Node* node) {
      const Oid* function = stock_float_function(node);
      return function != nullptr && ((!IsA(plan, Agg) && !IsA(plan, WindowAgg)) ||
                                     exact_twin_of(*function) == InvalidOid ||
                                     (IsA(node, Aggref) && pg::as<Aggref>(node)->aggorder != NIL));
    };
    if (any_call(plan, must_stay)) return false;
  }
  std::ranges::for_each(nodes, use_twins);
  follow_new_types(statement->planTree);
  for (::Plan* subplan : pg::elements<::Plan>(statement->subplans)) {
    if (subplan != nullptr) follow_new_types(subplan);
  }
  return true;
}

}  // namespace offload
