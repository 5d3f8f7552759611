// Which expressions the host can compute once, before the scan, and pass to the kernel.
#pragma once

#include "pg/compat/nodes.h"

namespace offload {

// The size that the planner assumes of a parameter of variable length.
inline constexpr size_t kUsualParameterBytes = 16;

// An argument has no column, is quick to compute, and is built from functions whose errors can be
// caught without a subtransaction. The scan may never reach it, and must then neither wait nor
// fail.
bool is_argument(Expr* expression);
// Returns whether the expression is an argument, given the size of its longest parameter.
bool is_argument(Expr* expression, size_t parameter_bytes);

// Returns whether computing an argument runs any code.
bool can_fail(Expr* expression);

}  // namespace offload
