// Expressions that are not plain function calls: AND, CASE, IS NULL and their kin.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

NodeId lower_form(Lowering& lowering, Expr* expression);

// Lowers the test of whether a value is null. A column or an argument may have any type.
NodeId lower_is_null(Lowering& lowering, Expr* expression);

}  // namespace offload
