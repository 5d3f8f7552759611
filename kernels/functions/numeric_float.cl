// Casts between numeric and floats. PostgreSQL makes both through text, so each rounds once.

// The last power of ten that a double holds exactly.
#define EXACT_POWERS_OF_TEN 22

INLINE double exact_power_of_ten(const int exponent) {
  const int first = min(exponent, 18);
  return (double)POWERS_OF_TEN[first] * (double)POWERS_OF_TEN[exponent - first];
}

// A quotient of two exact doubles is correctly rounded.
INLINE double decimal_to_float8(const decimal a, const long unit, bool* unsure) {
  *unsure |= (unit != 1) & (abs(a) > 1UL << 53);
  return (double)a / (double)unit;
}

// Finds more bits of the quotient than a double has. The lowest notes whether any follow, so that
// the conversion sees a tie only where there is one.
OUT_OF_LINE double magnitude_to_float8(const u128 magnitude, const int scale) {
  u128_division division = u128_divide(magnitude, u128_power_of_ten(scale));
  int exponent = 0;
  for (; u128_bits(division.quotient) <= 64; exponent -= 47) {
    u128_extend_division(&division, 1UL << 47);
  }
  const int excess = u128_bits(division.quotient) - 64;
  const ulong top = division.quotient.high << (64 - excess) | division.quotient.low >> excess;
  const bool more =
      (division.quotient.low << (64 - excess) != 0) | !u128_is_zero(division.remainder);
  return ldexp((double)(top | more), exponent + excess);
}

// The cast is never unsure itself, but PostgreSQL raises an error for some inputs that are unsure.
INLINE double numeric_to_float8(const numeric a, bool* unsure) {
  const bool is_exact = (a.magnitude.high == 0) & (a.magnitude.low <= 1UL << 53) &
                        ((a.scale <= EXACT_POWERS_OF_TEN) | (a.magnitude.low == 0));
  const double magnitude = is_exact ? (double)(long)a.magnitude.low / exact_power_of_ten(a.scale)
                                    : magnitude_to_float8(a.magnitude, a.scale);
  return a.negative ? -magnitude : magnitude;
}

// Rounding a second time gives the nearest float, unless the first left it halfway between two.
INLINE double rounded_to_float4(const double a, bool* unsure) {
  *unsure |= (as_long(a) & 0x1FFFFFFF) == 0x10000000;
  return to_float4(a, unsure);
}

// a * 10^exponent, rounded. `excess` has the sign of what the rounding took away.
INLINE double shift_point(const double a, const int exponent, double* excess) {
  const double unit = exact_power_of_ten(abs(exponent));
  const double shifted = exponent >= 0 ? a * unit : a / unit;
  *excess = exponent >= 0 ? fma(a, unit, -shifted) : fma(-shifted, unit, a);
  return shifted;
}

// What printf's %g shows with that many significant digits, 15 at most: ties go to even, and
// trailing zeros are dropped.
OUT_OF_LINE numeric numeric_of_float(const double a, const long digits, bool* unsure) {
  if (a == 0) return numeric_of_decimal(0, 0);
  const double magnitude = fabs(a);
  const double limit = exact_power_of_ten(digits);
  // The scale is guessed from the binary exponent, and is right or one too high.
  const int binary_exponent = (as_long(magnitude) >> 52) - 1023;
  int scale = clamp((int)digits - 1 - (binary_exponent * 1233 >> 12), 1 - EXACT_POWERS_OF_TEN,
                    EXACT_POWERS_OF_TEN);
  double excess;
  double shifted = shift_point(magnitude, scale, &excess);
  if (shifted >= limit) shifted = shift_point(magnitude, --scale, &excess);
  if (!((shifted >= limit / 10) & (shifted <= limit))) {
    *unsure = true;
    return numeric_of_decimal(0, 0);
  }
  const double nearest = rint(shifted);
  long mantissa = (long)nearest + ((shifted - nearest == 0.5) & (excess > 0)) -
                  ((shifted - nearest == -0.5) & (excess < 0));
  for (; scale > 0 && mantissa % 10 == 0; --scale) mantissa /= 10;
  return (numeric){u128_multiply(u128_of(mantissa), u128_power_of_ten(-scale)), max(scale, 0),
                   a < 0};
}
