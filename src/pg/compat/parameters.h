#pragma once

#include "pg/compat/nodes.h"

namespace offload::pg {

// The bytes of the longest value among the expression's parameters, once it is detoasted. None of
// them may be a subquery that has yet to run.
size_t longest_parameter(Expr* expression, ExprContext* context);

}  // namespace offload::pg
