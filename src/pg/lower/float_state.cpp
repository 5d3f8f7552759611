#include "pg/lower/float_state.h"

#include <bit>
#include <cmath>
#include <limits>

#include "pg/compat/nodes.h"
#include "pg/compat/versions.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <libpq/pqformat.h>
#include <utils/array.h>
#include <utils/float.h>
}

namespace offload {
namespace {

constexpr uint8_t kSeenPlusInfinity = 1;
constexpr uint8_t kSeenMinusInfinity = 2;
// NaN is the sum of the two infinities.
constexpr uint8_t kSeenNaN = kSeenPlusInfinity | kSeenMinusInfinity;
constexpr uint8_t kSeenMoreThanMinusZero = 4;

// PostgreSQL's average fails if its sum of squares overflows, which smaller values cannot cause.
constexpr double kLeastOverflowing = 1e140;

struct Binary {
  int64_t mantissa;
  int exponent;
};

Binary binary_of(double finite) {
  constexpr int kFractionBits = 52;
  constexpr int kLowestExponent = -1074;
  const auto bits = std::bit_cast<uint64_t>(std::fabs(finite));
  const int above_lowest = std::max(static_cast<int>(bits >> kFractionBits) - 1, 0);
  const auto mantissa =
      static_cast<int64_t>(bits - (static_cast<uint64_t>(above_lowest) << kFractionBits));
  return {finite < 0 ? -mantissa : mantissa, kLowestExponent + above_lowest};
}

void add_product_of(double left, double right, ExactNumber& total) {
  const Binary x = binary_of(left);
  const Binary y = binary_of(right);
  total.add(Wide{x.mantissa} * y.mantissa, x.exponent + y.exponent);
}

Datum float_array(int64_t count, const std::vector<double>& sums) {
  std::vector elements{Float8GetDatum(static_cast<double>(count))};
  for (const double sum : sums) elements.push_back(Float8GetDatum(sum));
  return PointerGetDatum(pg::call(construct_array, elements.data(), elements.size(), FLOAT8OID,
                                  sizeof(double), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

template <typename Float>
Float without_overflow(Float value) {
  if (std::isinf(value)) pg::call(float_overflow_error);
  return value;
}

}  // namespace

bool FloatState::add_value(size_t index, double value) {
  if (!std::isfinite(value)) {
    seen_[index] |= std::isnan(value) ? kSeenNaN
                    : value > 0       ? kSeenPlusInfinity
                                      : kSeenMinusInfinity;
    return false;
  }
  if (value != 0 || !std::signbit(value)) seen_[index] |= kSeenMoreThanMinusZero;
  const Binary binary = binary_of(value);
  variables_[index].sum.add(binary.mantissa, binary.exponent);
  if (kind_ > FloatAggregate::Average ||
      (kind_ == FloatAggregate::Average && std::fabs(value) >= kLeastOverflowing))
    add_product_of(value, value, variables_[index].squares);
  return true;
}

void FloatState::add(double x) {
  ++count_;
  add_value(0, x);
}

void FloatState::add_pair(double x, double y) {
  ++count_;
  const bool x_is_finite = add_value(0, x);
  if (add_value(1, y) && x_is_finite) add_product_of(x, y, products_);
}

void FloatState::add(const FloatState& other) {
  count_ += other.count_;
  for (size_t index = 0; index < variables_.size(); ++index) {
    seen_[index] |= other.seen_[index];
    variables_[index].sum.add(other.variables_[index].sum);
    variables_[index].squares.add(other.variables_[index].squares);
  }
  products_.add(other.products_);
}

void FloatState::add_finite_rows(int64_t count, int64_t minus_zeros) {
  count_ += count;
  if (minus_zeros < count) seen_[0] |= kSeenMoreThanMinusZero;
}

template <typename Float>
Float FloatState::sum(size_t index) const {
  switch (seen_[index] & kSeenNaN) {
    case kSeenNaN: return std::numeric_limits<Float>::quiet_NaN();
    case kSeenPlusInfinity: return std::numeric_limits<Float>::infinity();
    case kSeenMinusInfinity: return -std::numeric_limits<Float>::infinity();
    default: break;
  }
  // PostgreSQL's sum starts from the first value, and the others from 0.
  if (kind_ == FloatAggregate::Sum && seen_[index] == 0) return -Float{0};
  return without_overflow(variables_[index].sum.rounded<Float>());
}

template float FloatState::sum(size_t) const;
template double FloatState::sum(size_t) const;

double FloatState::centred(size_t x, size_t y, const ExactNumber& products) const {
  if (((seen_[x] | seen_[y]) & kSeenNaN) != 0) return NAN;
  if (products.is_empty() && kind_ == FloatAggregate::Average) return 0;
  ExactNumber count;
  count.add(count_, 0);
  ExactNumber times_count;
  times_count.add_product(count, products, 1);
  times_count.add_product(variables_[x].sum, variables_[y].sum, -1);
  return without_overflow(static_cast<double>(times_count.rounded<long double>() / count_));
}

Datum FloatState::stock_state() const {
  const double x_squares = centred(0, 0, variables_[0].squares);
  if (kind_ != FloatAggregate::Regression) return float_array(count_, {sum<double>(0), x_squares});
  std::vector sums{sum<double>(0), x_squares, sum<double>(1), centred(1, 1, variables_[1].squares),
                   centred(0, 1, products_)};
  sums.insert(sums.end(), pg::kRegressionConstants, NAN);
  return float_array(count_, sums);
}

Datum FloatState::serialised() const {
  StringInfoData out;
  pg::call([&] {
    pq_begintypsend(&out);
    pq_sendbyte(&out, static_cast<uint8_t>(kind_));
    pq_sendint64(&out, count_);
    for (const uint8_t seen : seen_) pq_sendbyte(&out, seen);
  });
  for (const Variable& variable : variables_) {
    variable.sum.serialise(&out);
    variable.squares.serialise(&out);
  }
  products_.serialise(&out);
  return PointerGetDatum(pq_endtypsend(&out));
}

FloatState FloatState::deserialised(Datum bytes) {
  const std::string_view text = pg::bytes_of(bytes);
  StringInfoData in{.data = const_cast<char*>(text.data()), .len = static_cast<int>(text.size())};
  FloatState state(FloatAggregate::Sum);
  pg::call([&] {
    state.kind_ = static_cast<FloatAggregate>(pq_getmsgbyte(&in));
    state.count_ = pq_getmsgint64(&in);
    for (uint8_t& seen : state.seen_) seen = pq_getmsgbyte(&in);
  });
  for (Variable& variable : state.variables_) {
    variable.sum.deserialise(&in);
    variable.squares.deserialise(&in);
  }
  state.products_.deserialise(&in);
  return state;
}

}  // namespace offload
