// What is certain about an expression that is made only of reviewed functions.
#pragma once

#include <optional>

#include "pg/compat/nodes.h"

namespace offload {

struct ExpressionReview {
  // About the most bytes that any one of the expression's functions goes through. It may be
  // infinite.
  double work = 0;
  // The expression's value follows from its columns, parameters and constants alone.
  bool is_pure = true;
};

// The limits on `work` for what is computed once for a scan, and for every row.
inline constexpr double kMaxScanWork = 1 << 24;
inline constexpr double kMaxRowWork = 1 << 20;

struct ReviewedInputs {
  bool allows_columns = false;
  size_t most_bytes = 0;  // the most bytes in a column or parameter of variable length
};

// Returns nothing if the expression may run a user's code, so that its errors may be caught only in
// a subtransaction.
std::optional<ExpressionReview> review_expression(Expr* expression, ReviewedInputs inputs);

}  // namespace offload
