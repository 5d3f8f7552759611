// A list of any length as one table argument and one search.
//
// No type has a rule for lists. The operator's own rule lowers a comparison with one unknown
// element. If that comes to a test for which there is a kind of set, the encoder that the rule made
// for the element fills the set, so a list agrees with a single comparison by construction.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

// `array` is an argument. Returns nothing if the operator allows no search.
std::optional<NodeId> search_list(Lowering& lowering, const ScalarArrayOpExpr& list, Expr* value,
                                  Expr* array);

}  // namespace offload
