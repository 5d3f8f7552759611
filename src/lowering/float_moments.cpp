#include "lowering/float_moments.h"

#include "lowering/functions/numeric.h"
#include "lowering/limb_sums.h"

namespace offload {
namespace {

// See float_limb in kernels/aggregates.cl.
constexpr int kFloatLimbs = 6;
constexpr int kLowestFloatBit = -128;

// See float_as_fixed, there too.
int unit_exponent(Scaled fixed) { return 44 * fixed.scale - 64; }

void add_limbs(const GroupRow& row, const std::vector<size_t>& limbs, int exponent,
               ExactNumber& total) {
  for (const size_t limb : limbs) {
    total.add(row.sum(limb), exponent);
    exponent += ExactNumber::kLimbBits;
  }
}

struct Moments {
  NodeId fixed;
  LimbSum sum;
  ProductSum squares;

  // Returns the exponent of the values' unit.
  int read(const GroupRow& row, FloatState::Variable& variable) const {
    const Scaled total = sum.read(row);
    variable.sum.add(total.mantissa, unit_exponent(total));
    add_limbs(row, squares.limbs, 2 * unit_exponent(total), variable.squares);
    return unit_exponent(total);
  }
};

Moments add_moments(SinkBuilder& sink, NodeId value) {
  const NodeId fixed = sink.graph().call("float_as_fixed", kNumeric, {value}, kDoubts);
  return {fixed, exact_sum(sink, fixed), product_sum(sink, fixed, fixed)};
}

template <typename Fill>
OutputReader float_state_reader(SinkBuilder& sink, NodeId x, FloatAggregate kind, Fill fill) {
  std::optional<size_t> minus_zeros;
  if (kind == FloatAggregate::Sum)
    minus_zeros = sink.sum(sink.graph().call("is_minus_zero", kInteger, {x}));
  return unless_empty(sink, x, [kind, fill, minus_zeros](const GroupRow& row, int64_t count) {
    FloatState state(kind);
    state.add_finite_rows(count, minus_zeros ? row.sum(*minus_zeros) : 0);
    fill(row, state);
    return state.serialised();
  });
}

std::vector<size_t> float_limbs(SinkBuilder& sink, NodeId x) {
  return limbs_of(sink, "float_limb", x, kFloatLimbs, kDoubts);
}

}  // namespace

size_t float_sum_limbs(SinkBuilder& sink, NodeId x) { return float_limbs(sink, x).front(); }

// A plain sum has no hidden key, so that its groups are final and can be ranked.
OutputReader lower_float_aggregate(SinkBuilder& sink, NodeId x, FloatAggregate kind) {
  if (kind == FloatAggregate::Variance) {
    return float_state_reader(
        sink, x, kind, [of_x = add_moments(sink, x)](const GroupRow& row, FloatState& state) {
          of_x.read(row, state.variable(0));
        });
  }
  return float_state_reader(sink, x, kind,
                            [limbs = float_limbs(sink, x)](const GroupRow& row, FloatState& state) {
                              add_limbs(row, limbs, kLowestFloatBit, state.variable(0).sum);
                            });
}

OutputReader lower_regression(SinkBuilder& sink, NodeId x, NodeId y) {
  const Moments of_x = add_moments(sink, x);
  const Moments of_y = add_moments(sink, y);
  const ProductSum products = product_sum(sink, of_x.fixed, of_y.fixed);
  return float_state_reader(sink, x, FloatAggregate::Regression,
                            [of_x, of_y, products](const GroupRow& row, FloatState& state) {
                              const int unit = of_x.read(row, state.variable(0)) +
                                               of_y.read(row, state.variable(1));
                              add_limbs(row, products.limbs, unit, state.products());
                            });
}

}  // namespace offload
