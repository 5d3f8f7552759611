// Floating-point functions whose last bits differ between a device and the host's libm.
//
// A bounded value says: PostgreSQL's result lies within `error` of `value`. Each function spreads
// its inputs' errors by a bound on its slope, and adds ROUNDING for its own result. Anything near
// a pole, a domain edge, overflow or underflow is unsure, since PostgreSQL may raise an error
// there.

typedef struct {
  double value;
  double error;
} bounded;

// The allowance for one function's rounding is 64 ULPs or more. OpenCL allows a device 16 at most
// (pow), and glibc documents 4 at most (cbrt).
#define ROUNDING 0x1p-46
#define TINY 1e-280
#define HUGE_BOUND 1e300
// Below this error in an exponent, exp(error) - 1 is less than twice the error.
#define SMALL_EXPONENT 0.5

INLINE bounded bounded_of(const double a) { return (bounded){a, 0}; }

INLINE bounded with_rounding(const double value, const double spread, bool* unsure) {
  const double error = spread * (1 + ROUNDING) + fabs(value) * ROUNDING;
  *unsure |= !(fabs(value) + error < HUGE_BOUND);
  return (bounded){value, error};
}

INLINE bounded settle(const double value, const double spread, bool* unsure) {
  *unsure |= (fabs(value) < TINY) & (value != 0);
  return with_rounding(value, spread, unsure);
}

INLINE double least_magnitude(const bounded a) { return fabs(a.value) - a.error; }
INLINE double greatest_magnitude(const bounded a) { return fabs(a.value) + a.error; }
INLINE bool is_exact_zero(const bounded a) { return greatest_magnitude(a) == 0; }

// Settles the result of an operation that reports underflow. That result must be clear of zero, or
// exactly zero.
INLINE bounded settle_nonzero(const double value, const double spread, const bool exact_zero,
                              bool* unsure) {
  const bounded result = with_rounding(value, spread, unsure);
  *unsure |= !((least_magnitude(result) > TINY) | exact_zero);
  return result;
}

// NaN is above every other value.
INLINE bool is_below(const double a, const double b) { return !(a >= b) & (a == a); }

INLINE long bounded_compare(const bounded a, const bounded b, bool* unsure) {
  const double slack = (a.error + b.error) * (1 + ROUNDING);
  *unsure |= (slack > 0) & (fabs(a.value - b.value) <= slack);
  return is_below(a.value, b.value) ? -1 : is_below(b.value, a.value);
}

// A monotonic function is exact where it gives the same result at both ends of the bound.
INLINE double bounded_low(const bounded a) {
  return a.error == 0 ? a.value : a.value - 2 * a.error;
}
INLINE double bounded_high(const bounded a) {
  return a.error == 0 ? a.value : a.value + 2 * a.error;
}

INLINE long long_agreed(const long low, const long high, bool* unsure) {
  *unsure |= low != high;
  return low;
}

INLINE double double_agreed(const double low, const double high, bool* unsure) {
  return as_double(long_agreed(as_long(low), as_long(high), unsure));
}

INLINE bounded bounded_float8_negate(const bounded a) { return (bounded){-a.value, a.error}; }
INLINE bounded bounded_float8_abs(const bounded a) { return (bounded){fabs(a.value), a.error}; }

INLINE bounded bounded_float8_add(const bounded a, const bounded b, bool* unsure) {
  return settle(a.value + b.value, a.error + b.error, unsure);
}

INLINE bounded bounded_float8_subtract(const bounded a, const bounded b, bool* unsure) {
  return settle(a.value - b.value, a.error + b.error, unsure);
}

INLINE bounded bounded_float8_multiply(const bounded a, const bounded b, bool* unsure) {
  const double spread = fabs(a.value) * b.error + (fabs(b.value) + b.error) * a.error;
  const bool has_zero = smaller(greatest_magnitude(a), greatest_magnitude(b)) == 0;
  return settle_nonzero(a.value * b.value, spread, has_zero, unsure);
}

INLINE bounded bounded_float8_divide(const bounded a, const bounded b, bool* unsure) {
  const double quotient = a.value / b.value;
  *unsure |= !(least_magnitude(b) > 0);
  return settle_nonzero(quotient, (a.error + fabs(quotient) * b.error) / least_magnitude(b),
                        is_exact_zero(a), unsure);
}

INLINE bounded bounded_float8_sqrt(const bounded a, bool* unsure) {
  const double root = sqrt(a.value);
  *unsure |= a.value < a.error;
  return settle(root, a.error / (root + TINY), unsure);
}

INLINE bounded bounded_float8_radians(const bounded a, bool* unsure) {
  return bounded_float8_multiply(a, bounded_of(RADIANS_PER_DEGREE), unsure);
}

INLINE bounded bounded_float8_degrees(const bounded a, bool* unsure) {
  return bounded_float8_divide(a, bounded_of(RADIANS_PER_DEGREE), unsure);
}

// The host's pow(x, 2) is not always x * x.
INLINE bounded bounded_square(const bounded a, bool* unsure) {
  return bounded_float8_multiply(a, a, unsure);
}

INLINE bounded bounded_power(const bounded a, const bounded b, bool* unsure) {
  if (is_exact_zero(a) & (b.value > b.error) & !is_infinite(b.value))
    return bounded_of(pow(a.value, b.value));
  const double power = pow(a.value, b.value);
  // The error of b * ln|a|, where |ln|a|| < 745 for every double.
  const double drift = (fabs(b.value) + b.error) * a.error / least_magnitude(a) + 745 * b.error;
  *unsure |=
      !(least_magnitude(a) > 0) | !(drift < SMALL_EXPONENT) | ((a.value < 0) & (b.error > 0));
  return settle_nonzero(power, 2 * drift * fabs(power), false, unsure);
}

// Spreads an error through a function whose slope is at most 1 / (distance to its pole).
INLINE double spread_near_pole(const double error, const double distance, bool* unsure) {
  *unsure |= !(distance > 2 * error);
  return 2 * error / distance;
}

INLINE bounded bounded_cbrt(const bounded a, bool* unsure) {
  if (is_exact_zero(a)) return a;
  const double root = cbrt(a.value);
  return settle(root, fabs(root) * spread_near_pole(a.error, fabs(a.value), unsure), unsure);
}

// Declares `sum`, a power series in x that starts with 1. `ratio` is that of the nth coefficient to
// the one before, and the compiler works them out. Fusing a step only makes it more exact.
#define SUM_SERIES(sum, x, last, ratio)                                                      \
  double coefficients[last + 1] = {1}, sum = 0;                                              \
  _Pragma("unroll") for (int n = 1; n <= last; ++n) coefficients[n] =                        \
      coefficients[n - 1] * (ratio);                                                         \
  {                                                                                          \
    _Pragma("OPENCL FP_CONTRACT ON") _Pragma("unroll") for (int n = last; n >= 0; --n) sum = \
        sum * x + coefficients[n];                                                           \
  }

// Adding this number rounds to an integer, which is left in the low bits.
#define ROUNDER 0x1.8p52

// The exponential, logarithm, sine and arcsine are series, because a CPU driver's own are calls
// that stop a loop from vectorising. Each series is cut where its remainder falls below one ULP.
INLINE bounded bounded_exp(const bounded a, bool* unsure) {
  const double shifted = a.value * M_LOG2E + ROUNDER;
  const double twos = shifted - ROUNDER;
  // The first part of ln 2 has so few bits that its product is exact.
  const double reduced = a.value - twos * 0x1.62e42feep-1 - twos * 0x1.a39ef35793c76p-33;
  SUM_SERIES(series, reduced, 13, 1.0 / n)
  const double power = series * as_double((as_ulong(shifted) + 1023) << 52);
  *unsure |= !(fabs(a.value) < 700) | !(a.error < SMALL_EXPONENT);
  return settle_nonzero(power, 2 * a.error * power, false, unsure);
}

// The number is a power of two times an m near 1, and ln m is 2 atanh((m - 1) / (m + 1)).
INLINE bounded bounded_ln(const bounded a, bool* unsure) {
  const long twos = as_long(as_ulong(a.value) - as_ulong(M_SQRT1_2)) >> 52;
  const double near_one = as_double(as_ulong(a.value) - ((ulong)twos << 52));
  const double ratio = (near_one - 1) / (near_one + 1), square = ratio * ratio;
  SUM_SERIES(series, square, 10, (2.0 * n - 1) / (2 * n + 1))
  *unsure |= !(a.value >= DBL_MIN) | !(a.value <= DBL_MAX);
  return settle((int)twos * M_LN2 + 2 * ratio * series, spread_near_pole(a.error, a.value, unsure),
                unsure);
}

INLINE bounded bounded_log10(const bounded a, bool* unsure) {
  const bounded natural = bounded_ln(a, unsure);
  return settle(natural.value * M_LOG10E, natural.error, unsure);
}

INLINE bounded bounded_sin(const bounded a, bool* unsure) {
  const double shifted = a.value * M_1_PI + ROUNDER;
  const double reduced = a.value - (shifted - ROUNDER) * M_PI;
  const double square = reduced * reduced;
  SUM_SERIES(series, square, 10, -1.0 / (2 * n * (2 * n + 1)))
  *unsure |= !(fabs(a.value) < 1e12);
  const double sine = as_double(as_ulong(reduced * series) ^ as_ulong(shifted) << 63);
  // The reduction is off by less than two ULPs of the angle.
  return settle(sine, a.error + fabs(a.value) * 0x1p-50, unsure);
}

INLINE bounded bounded_cos(const bounded a, bool* unsure) {
  return bounded_sin((bounded){a.value + M_PI_2, a.error + (fabs(a.value) + 2) * 0x1p-51}, unsure);
}

INLINE bounded bounded_tan(const bounded a, bool* unsure) {
  return bounded_float8_divide(bounded_sin(a, unsure), bounded_cos(a, unsure), unsure);
}

INLINE bounded bounded_cot(const bounded a, bool* unsure) {
  return bounded_float8_divide(bounded_cos(a, unsure), bounded_sin(a, unsure), unsure);
}

INLINE bounded bounded_asin(const bounded a, bool* unsure) {
  const double magnitude = fabs(a.value);
  const bool reflected = magnitude > 0.5;
  const double square = reflected ? (1 - magnitude) * 0.5 : magnitude * magnitude;
  SUM_SERIES(series, square, 22, (2.0 * n - 1) * (2 * n - 1) / (2 * n * (2 * n + 1)))
  const double angle = reflected ? M_PI_2 - 2 * sqrt(square) * series : magnitude * series;
  // The slope is at most 1 / sqrt(1 - |x|).
  const double distance = 1 - magnitude;
  *unsure |= !(distance >= 2 * a.error);
  return settle(a.value < 0 ? -angle : angle, 2 * a.error / (sqrt(distance) + TINY), unsure);
}

INLINE bounded bounded_acos(const bounded a, bool* unsure) {
  return bounded_float8_subtract((bounded){M_PI_2, ROUNDING}, bounded_asin(a, unsure), unsure);
}

INLINE bounded bounded_atan(const bounded a, bool* unsure) {
  return settle(atan(a.value), a.error, unsure);
}

INLINE bounded bounded_atan2(const bounded y, const bounded x, bool* unsure) {
  // The result jumps where y changes sign to the left of the origin.
  *unsure |= !(least_magnitude(y) > 0) & !(x.value > x.error);
  const double spread =
      spread_near_pole(x.error + y.error, fmax(fabs(x.value), fabs(y.value)), unsure);
  return settle_nonzero(atan2(y.value, x.value), spread, is_exact_zero(y), unsure);
}

INLINE bounded bounded_sind(const bounded a, bool* unsure) {
  return bounded_sin(bounded_float8_radians(a, unsure), unsure);
}
INLINE bounded bounded_cosd(const bounded a, bool* unsure) {
  return bounded_cos(bounded_float8_radians(a, unsure), unsure);
}
INLINE bounded bounded_tand(const bounded a, bool* unsure) {
  return bounded_tan(bounded_float8_radians(a, unsure), unsure);
}
INLINE bounded bounded_cotd(const bounded a, bool* unsure) {
  return bounded_cot(bounded_float8_radians(a, unsure), unsure);
}
INLINE bounded bounded_asind(const bounded a, bool* unsure) {
  return bounded_float8_degrees(bounded_asin(a, unsure), unsure);
}
INLINE bounded bounded_acosd(const bounded a, bool* unsure) {
  return bounded_float8_degrees(bounded_acos(a, unsure), unsure);
}
INLINE bounded bounded_atand(const bounded a, bool* unsure) {
  return bounded_float8_degrees(bounded_atan(a, unsure), unsure);
}
INLINE bounded bounded_atan2d(const bounded y, const bounded x, bool* unsure) {
  return bounded_float8_degrees(bounded_atan2(y, x, unsure), unsure);
}

// Settles a result of sinh or cosh, whose slope is at most 1 + |result|.
INLINE bounded settle_hyperbolic(const double value, const double error, bool* unsure) {
  *unsure |= !(error < SMALL_EXPONENT);
  return settle(value, 2 * error * (1 + fabs(value)), unsure);
}

INLINE bounded bounded_sinh(const bounded a, bool* unsure) {
  return settle_hyperbolic(sinh(a.value), a.error, unsure);
}
INLINE bounded bounded_cosh(const bounded a, bool* unsure) {
  return settle_hyperbolic(cosh(a.value), a.error, unsure);
}
INLINE bounded bounded_tanh(const bounded a, bool* unsure) {
  return settle(tanh(a.value), a.error, unsure);
}
INLINE bounded bounded_asinh(const bounded a, bool* unsure) {
  return settle(asinh(a.value), a.error, unsure);
}

INLINE bounded bounded_acosh(const bounded a, bool* unsure) {
  return settle(acosh(a.value), spread_near_pole(a.error, a.value - 1, unsure), unsure);
}

INLINE bounded bounded_atanh(const bounded a, bool* unsure) {
  return settle(atanh(a.value), spread_near_pole(a.error, 1 - fabs(a.value), unsure), unsure);
}
