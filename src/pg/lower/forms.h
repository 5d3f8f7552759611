// Expressions that are not plain function calls: AND, CASE, IS NULL and their kin.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

NodeId lower_form(Lowering& lowering, Expr* expression);

// Whether the value is null. Of a column or an argument, this can be asked whatever its type.
NodeId lower_is_null(Lowering& lowering, Expr* expression);

}  // namespace offload
