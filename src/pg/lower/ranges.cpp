#include "pg/lower/ranges.h"

#include <algorithm>
#include <numeric>

#include "pg/lower/hoisting.h"

namespace offload {
namespace {

constexpr IntegerRange kNoCodes{1, 0};

// The codes from the first that satisfies `reached`, which once true stays true. The codes in
// `likely` are tried first.
IntegerRange from_first(IntegerRange codes, std::span<const int64_t> likely, const auto& reached) {
  if (codes.low > codes.high || !reached(codes.high)) return kNoCodes;
  int64_t high = codes.high;
  const auto narrow_at = [&](int64_t code) {
    if (reached(code)) {
      high = code;
    } else {
      codes.low = code + 1;
    }
  };
  for (const int64_t code : likely) {
    if (code >= codes.low && code < high) narrow_at(code);
  }
  while (codes.low < high) narrow_at(std::midpoint(codes.low, high));
  return codes;
}

IntegerRange before_first(IntegerRange codes, std::span<const int64_t> likely,
                          const auto& reached) {
  const IntegerRange rest = from_first(codes, likely, reached);
  if (rest.low > rest.high) return codes;
  return rest.low == codes.low ? kNoCodes : IntegerRange{codes.low, rest.low - 1};
}

IntegerRange satisfying(Comparison comparison, const CodeOrder& order, Datum bound) {
  const auto at_least = [&](int64_t code) { return order.compare(code, bound) >= 0; };
  const auto above = [&](int64_t code) { return order.compare(code, bound) > 0; };
  const int64_t guess =
      std::clamp<int64_t>(order.guess ? order.guess(bound) : 0, INT64_MIN + 1, INT64_MAX - 1);
  const std::array likely{guess, guess - 1, guess + 1};
  switch (comparison) {
    case Comparison::Less: return before_first(order.codes, likely, at_least);
    case Comparison::LessOrEqual: return before_first(order.codes, likely, above);
    case Comparison::Greater: return from_first(order.codes, likely, above);
    case Comparison::GreaterOrEqual: return from_first(order.codes, likely, at_least);
    default: return before_first(from_first(order.codes, likely, at_least), likely, above);
  }
}

}  // namespace

std::optional<BoundComparison> against_argument(const Call& call) {
  Expr* left = call.arguments.at(0);
  Expr* right = call.arguments.at(1);
  if (is_argument(right)) return BoundComparison{call.function.comparison, left, right};
  if (is_argument(left)) return BoundComparison{commuted(call.function.comparison), right, left};
  return std::nullopt;
}

NodeId compare_by_range(Lowering& lowering, const BoundComparison& comparison, NodeId code,
                        CodeOrder order) {
  const NodeId range = lowering.argument(
      comparison.bound, kRange,
      [wanted = comparison.comparison, order = std::move(order)](Datum bound, ArgumentWriter& out) {
        const IntegerRange codes = satisfying(wanted, order, bound);
        out.set_words(codes.low, codes.high);
      });
  const NodeId inside = lowering.graph().call(kWithinFunction, kBoolean, {code, range});
  return comparison.comparison == Comparison::NotEqual ? lowering.graph().negate(inside) : inside;
}

}  // namespace offload
