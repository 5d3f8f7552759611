#pragma once

#include "pg/compat/expressions.h"

namespace offload {

// Returns an equal call whose arguments have fewer distinct values, or else the call itself. So
// `to_char` of a timestamp by day gets the day.
Expr* with_coarse_arguments(Expr* call);

}  // namespace offload
