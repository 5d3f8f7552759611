// IN, ANY and ALL: a comparison of one value with each of a list.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

NodeId lower_list(Lowering& lowering, ScalarArrayOpExpr* list);

// The operands of an AND, OR or NOT, with each long run of `x = 1 OR x = 2 OR ...` turned into
// `x = ANY (...)`, and of `x <> 1 AND x <> 2 AND ...` into `x <> ALL (...)`.
std::vector<Expr*> operands_with_lists(const BoolExpr* junction);

}  // namespace offload
