// A comparison between a column and an argument becomes a range of the column's integer codes.
// The host finds the range by bisection, so the kernel need not know the argument's type, and a
// segment whose codes all lie outside it can be skipped.
#pragma once

#include <functional>
#include <optional>

#include "columns/chunk.h"
#include "pg/lower/registry.h"

namespace offload {

// `value comparison bound`, where only the bound is an argument.
struct BoundComparison {
  Comparison comparison;
  Expr* value;
  Expr* bound;
};

std::optional<BoundComparison> against_argument(const Call& call);

struct CodeOrder {
  // Returns a negative number, zero or a positive number, as the value with this code is below, at
  // or above the bound. The result must never decrease as the code grows.
  std::function<int(int64_t code, Datum bound)> compare;
  IntegerRange codes;
  // Returns a code that is probably next to the bound. This function is optional, and spares a long
  // list most of its bisection.
  std::function<int64_t(Datum bound)> guess;
};

NodeId compare_by_range(Lowering& lowering, const BoundComparison& comparison, NodeId code,
                        CodeOrder order);

template <typename Number>
int three_way(Number left, Number right) {
  return (left > right ? 1 : 0) - (left < right ? 1 : 0);
}

}  // namespace offload
