// Which expressions the host may compute for each row, when the device lacks them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pg/sources/host_expression.h"

namespace offload {

// Why the host can compute neither this nor any expression around it, as a lower-case clause.
std::optional<std::string> why_not_on_host(Expr* expression, Index table);

// Empty if it reads no column, or must be guarded by conditions that the host cannot evaluate.
std::optional<HostExpression> describe_for_host(Expr* expression, Index table,
                                                const std::vector<Expr*>& earlier_conditions,
                                                ParamListInfo parameters);

// Whether PostgreSQL may leave some of its operands unevaluated.
bool is_lazy(const Expr* expression);

}  // namespace offload
