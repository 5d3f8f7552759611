#include "pg/compat/parameters.h"

#include <algorithm>

extern "C" {
#include <access/detoast.h>
#include <executor/executor.h>
#include <utils/lsyscache.h>
}

namespace offload::pg {

size_t longest_parameter(Expr* expression, ExprContext* context) {
  size_t longest = 0;
  any_node(expression, [&](Node* node) {
    if (!IsA(node, Param) || call(get_typlen, as<Param>(node)->paramtype) != -1) return false;
    ExprState* state = call(ExecInitExpr, as<Expr>(node), nullptr);
    NullableDatum datum{.isnull = true};
    // PL/pgSQL may refuse to give a variable, which is an error only for a row that needs it.
    const bool is_given = call([&] {
      return attempt([&] { datum.value = ExecEvalExpr(state, context, &datum.isnull); });
    });
    if (is_given && !datum.isnull)
      longest = std::max(longest, call(toast_raw_datum_size, datum.value));
    return false;
  });
  return longest;
}

}  // namespace offload::pg
