// Imports unnest of an array, in FROM and among the outputs.
#include "pg/import/host_joins.h"
#include "pg/import/importer.h"

extern "C" {
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// Returns null for any other expression.
Expr* unnested_array(const void* expression) {
  const auto* call = pg::as<FuncExpr>(expression);
  return IsA(call, FuncExpr) && call->funcid == F_UNNEST_ANYARRAY &&
                 !pg::call(type_is_rowtype, call->funcresulttype)
             ? pg::as<Expr>(linitial(call->args))
             : nullptr;
}

}  // namespace

std::optional<Imported> Importer::import_unnesting_join(NestLoop* plan, Imported outer) {
  ::Plan* inner = plan->join.plan.righttree;
  if (IsA(inner, Memoize)) inner = inner->lefttree;
  if (!IsA(inner, FunctionScan) || plan->join.jointype != JOIN_INNER || inner->initPlan != NIL ||
      list_length(pg::as<FunctionScan>(inner)->functions) != 1)
    return std::nullopt;
  const Node* call =
      linitial_node(RangeTblFunction, pg::as<FunctionScan>(inner)->functions)->funcexpr;
  Expr* array = unnested_array(call);
  if (array == nullptr) return std::nullopt;
  Scope scope;
  for (const auto* bound : pg::elements<NestLoopParam>(plan->nestParams))
    scope.parameters[bound->paramno] = translate(&bound->paramval->xpr, {&outer}, outer.op);
  array = translate(require_stable(array), scope, outer.op);
  if (!outer.op->has_any_of(array) || !outer.op->covers(array)) return std::nullopt;

  findings_.imported.push_back(inner);
  findings_.expressions.push_back(pg::as<Expr>(call));
  const auto [element, position] =
      HostJoiner(pool_, outer.op, &plan->join.plan).unnest(array, pg::as<Expr>(call));
  const Imported columns{outer.op, {element, position}};
  scope.outer = &columns;
  const Imported elements = finish(inner, scope, outer.op);
  const Scope of_join{&outer, &elements};
  Imported joined =
      finish(&plan->join.plan, of_join, add_filters(plan->join.joinqual, of_join, elements.op));
  findings_.has_unnest = true;
  joined.order.reset();
  return joined;
}

Imported Importer::import_project_set(ProjectSet* plan) {
  Imported input = import(plan->plan.lefttree);
  current_ = &plan->plan;
  Expr* call = nullptr;
  for (const TargetEntry* entry : pg::elements<TargetEntry>(plan->plan.targetlist)) {
    if (!pg::call(expression_returns_set, pg::as<Node>(entry->expr))) continue;
    if (call != nullptr || unnested_array(entry->expr) == nullptr)
      throw unsupported_node(&plan->plan);
    call = entry->expr;
  }
  if (call == nullptr) throw unsupported_node(&plan->plan);
  Expr* array = translate(require_stable(unnested_array(call)), {&input}, input.op);
  if (!input.op->has_any_of(array) || !input.op->covers(array)) throw unsupported_node(&plan->plan);
  Expr* element = HostJoiner(pool_, input.op, &plan->plan).unnest(array, call).first;
  Imported result = finish(
      &plan->plan,
      {.outer = &input, .computed = [&](Expr* part) { return part == call ? element : nullptr; }},
      input.op);
  findings_.has_unnest = true;
  result.order.reset();
  return result;
}

}  // namespace offload
