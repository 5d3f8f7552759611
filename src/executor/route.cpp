#include "executor/route.h"

#include <algorithm>
#include <span>

#include "lowering/joined_table.h"

namespace offload {
namespace {

using Plans = std::span<const Plan* const>;

Node* output_of(const Plan* plan, int column) {
  return pg::as<Node>(list_nth_node(TargetEntry, plan->targetlist, column)->expr);
}

Node* resolve_in(Node* node, void* context) {
  if (node == nullptr) return nullptr;
  if (!IsA(node, Var)) return pg::mutate_children(node, resolve_in, context);

  const Plans plans = *static_cast<Plans*>(context);
  Plans below = plans.subspan(1);
  auto* column = static_cast<Var*>(copyObjectImpl(node));
  if (below.empty()) return pg::as<Node>(column);
  // The scan tuple of one of our nodes is its child's output.
  if (column->varno != INNER_VAR)
    return resolve_in(output_of(below.front(), column->varattno - 1), &below);
  column->varno = joined_table(
      std::ranges::count_if(below, [](const Plan* plan) { return IsA(plan, HashJoin); }));
  return pg::as<Node>(column);
}

}  // namespace

Route Route::from(const Plan* plan) const {
  Route rest;
  rest.plans_.assign(std::ranges::find(plans_, plan), plans_.end());
  return rest;
}

Expr* Route::resolve(const Expr* expression) const {
  Plans plans = plans_;
  return pg::as<Expr>(pg::call(resolve_in, pg::as<Node>(expression), &plans));
}

Expr* Route::output(int column) const {
  return resolve(pg::as<Expr>(output_of(plans_.front(), column)));
}

}  // namespace offload
