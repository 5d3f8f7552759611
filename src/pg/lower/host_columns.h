// Which expressions the host may compute for each row, when the device lacks them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pg/sources/host_expression.h"

namespace offload {

// Returns whether the expression needs more than the row and the query's parameters.
bool needs_executor(Expr* expression, Index table);

// Returns why the host can compute neither this expression nor any around it, as a lower-case
// clause.
std::optional<std::string> why_not_on_host(Expr* expression, Index table);

// Returns nothing if the expression reads no column, or must be guarded by conditions that the host
// cannot evaluate.
std::optional<HostExpression> describe_for_host(Expr* expression, Index table,
                                                const std::vector<Expr*>& earlier_conditions,
                                                ParamListInfo parameters);

// Returns whether PostgreSQL may leave some of the expression's operands unevaluated.
bool is_lazy(const Expr* expression);

}  // namespace offload
