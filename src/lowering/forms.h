// Expressions that are not plain function calls: AND, CASE, IS NULL and their kin.
#pragma once

#include "lowering/lowering.h"

namespace offload {

NodeId lower_form(Lowering& lowering, Expr* expression);

}  // namespace offload
