// Joins a plan that depends on the other side's rows as if it did not.
//
// Where it can, this lifts the conditions that name those rows out of the plan, and makes them the
// join's. Otherwise it follows Neumann and Kemper: the plan is run once, for all the distinct
// values that it depends on.
#pragma once

#include "pg/import/operators.h"

namespace offload {

struct DependentJoin {
  const Operator* op;
  Expr* has_match;  // an expression that is true or false, and never null
};

// `build` may use the columns of `probe`, but need not. `outputs` are expressions of its columns,
// and become what they are after the join, which is null for a row without a match. Throws
// Declined.
DependentJoin join_dependent(OperatorPool& pool, JoinOperator join, const Operator* probe,
                             const Operator* build, std::vector<Expr*>& outputs,
                             const ::Plan* origin);

}  // namespace offload
