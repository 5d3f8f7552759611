// Which expressions the host can compute once, before the scan, and pass to the kernel.
#pragma once

#include "postgres/nodes.h"

namespace offload {

// It has no column, and is built from functions whose errors can be caught without a
// subtransaction. That matters because the scan may never reach it, and must then raise nothing.
bool is_argument(Expr* expression);

// The same test of its functions, for an expression that may have columns.
bool is_plain_builtin(Expr* expression);

// Of an argument: whether computing it runs any code.
bool can_fail(Expr* expression);

}  // namespace offload
