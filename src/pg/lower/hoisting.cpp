#include "pg/lower/hoisting.h"

#include <algorithm>

#include "pg/lower/expression_review.h"
#include "pg/lower/lowering.h"

namespace offload {

bool is_argument(Expr* expression, size_t parameter_bytes) {
  const std::optional<ExpressionReview> review =
      review_expression(expression, {.most_bytes = parameter_bytes});
  return review && review->work <= kMaxScanWork;
}

bool is_argument(Expr* expression) { return is_argument(expression, kUsualParameterBytes); }

bool can_fail(Expr* expression) {
  expression = without_relabelling(expression);
  if (IsA(expression, ArrayExpr) && !pg::as<ArrayExpr>(expression)->multidims)
    return std::ranges::any_of(pg::elements<Expr>(pg::as<ArrayExpr>(expression)->elements),
                               can_fail);
  // An executor parameter may be a subquery that has not run yet.
  return !IsA(expression, Const) &&
         !(IsA(expression, Param) && pg::as<Param>(expression)->paramkind == PARAM_EXTERN);
}

}  // namespace offload
