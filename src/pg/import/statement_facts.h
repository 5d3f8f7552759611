// What the planner knew of a statement, and its finished plan no longer tells.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "optimizer/join_order.h"
#include "pg/compat/declined.h"
#include "pg/compat/nodes.h"

extern "C" {
#include <nodes/plannodes.h>
}

namespace offload {

struct TableFacts {
  // The estimate leaves out the conditions that depend on another query's rows.
  RowCount rows;
  // The conditions of row security, from the lowest level. Their columns may have any varno.
  std::vector<Expr*> policies;
  size_t lowest_policies = 0;
  bool hides_rows = false;
  bool allows_workers = false;
};

struct StatementFacts {
  // Throws Declined for a table that is never offloaded.
  std::function<TableFacts(Index entry)> table;
  // With a security barrier no operator may move, since it cannot be told which are within the
  // view.
  bool has_security_barrier = false;
  bool has_distinct_on = false;
  // With volatile functions nothing may be run twice, as an upload is before a fallback.
  bool has_volatile_functions = false;
  // These uncorrelated subqueries are run as part of the plan that needs their values.
  std::function<SubPlan*(int parameter)> scalar_subquery;
  // The program keeps the value of such a subquery in the parameter that is this much higher.
  int shadow_parameters = 0;
};

// Returns the subquery's own parameter if the expression is one that shadows it, and else null.
inline Param* shadowed_parameter(Expr* expression, int shadow_parameters) {
  if (!IsA(expression, Param) || pg::as<Param>(expression)->paramkind != PARAM_EXEC ||
      shadow_parameters == 0 || pg::as<Param>(expression)->paramid < shadow_parameters)
    return nullptr;
  auto* parameter = pg::as<Param>(pg::call(copyObjectImpl, expression));
  parameter->paramid -= shadow_parameters;
  return parameter;
}

}  // namespace offload
