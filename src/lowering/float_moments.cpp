#include "lowering/float_moments.h"

#include <cmath>

#include "lowering/functions/numeric.h"
#include "lowering/limb_sums.h"

namespace offload {
namespace {

// See float_as_fixed in kernels/aggregates.cl.
int unit_exponent(Scaled fixed) { return 44 * fixed.scale - 64; }

double as_float(Scaled sum) {
  return static_cast<double>(std::ldexp(Int256(sum.mantissa).rounded(), unit_exponent(sum)));
}

// The sum of (x - mean x) * (y - mean y).
double centred(int64_t count, Scaled x, Scaled y, const Int256& products) {
  const Int256 times_count = Int256(count) * products + -(Int256(x.mantissa) * Int256(y.mantissa));
  return static_cast<double>(
      std::ldexp(times_count.rounded() / count, unit_exponent(x) + unit_exponent(y)));
}

struct Variable {
  NodeId fixed;
  LimbSum sum;
  ProductSum squares;
};

Variable add_variable(SinkBuilder& sink, NodeId value) {
  const NodeId fixed = sink.graph().call("float_as_fixed", kNumeric, {value}, kDoubts);
  return {fixed, exact_sum(sink, fixed), product_sum(sink, fixed, fixed)};
}

}  // namespace

OutputReader lower_float_variance(SinkBuilder& sink, NodeId x) {
  return unless_empty(sink, x, [of_x = add_variable(sink, x)](const GroupRow& row, int64_t count) {
    const Scaled sum = of_x.sum.read(row);
    return float_state(count, {as_float(sum), centred(count, sum, sum, of_x.squares.read(row))});
  });
}

OutputReader lower_regression(SinkBuilder& sink, NodeId x, NodeId y) {
  const Variable of_x = add_variable(sink, x);
  const Variable of_y = add_variable(sink, y);
  const ProductSum products = product_sum(sink, of_x.fixed, of_y.fixed);
  return unless_empty(sink, x, [of_x, of_y, products](const GroupRow& row, int64_t count) {
    const Scaled sum_x = of_x.sum.read(row);
    const Scaled sum_y = of_y.sum.read(row);
    return float_state(count,
                       {as_float(sum_x), centred(count, sum_x, sum_x, of_x.squares.read(row)),
                        as_float(sum_y), centred(count, sum_y, sum_y, of_y.squares.read(row)),
                        centred(count, sum_x, sum_y, products.read(row))});
  });
}

}  // namespace offload
