// The wide form of numeric: ±magnitude / 10^scale, where the scale is the one that PostgreSQL
// displays. A magnitude is below 2^126, a scale is NUMERIC_MAX_SCALE at most, and zero has no sign.

typedef struct {
  u128 magnitude;
  int scale;
  bool negative;
} numeric;

#define NUMERIC_MAX_SCALE 37
// An estimate below this shows that a magnitude is below 2^126.
#define NUMERIC_SAFE_ESTIMATE 8.5e37
// PostgreSQL stores digits in base 10,000, and aims at 16 significant decimals in a quotient.
#define NUMERIC_GROUP_DIGITS 4
#define NUMERIC_QUOTIENT_DIGITS 16

INLINE numeric make_numeric(const u128 magnitude, const int scale, const bool negative) {
  return (numeric){magnitude, scale, negative & !u128_is_zero(magnitude)};
}

INLINE numeric numeric_of_signed(const u128 mantissa, const int scale) {
  const bool negative = (long)mantissa.high < 0;
  return (numeric){u128_negate_if(mantissa, negative), scale, negative};
}

INLINE numeric numeric_of_decimal(const decimal a, const long scale) {
  return (numeric){u128_of(abs(a)), scale, a < 0};
}

// NumericWords in src/pg/sources/numeric_reader.h describes the two words.
INLINE numeric numeric_of_words(const long low, const long high) {
  return numeric_of_signed((u128){low, (high >> 6) + (low >> 63)}, high & 63);
}

INLINE numeric numeric_argument(global const argument* slot) {
  return numeric_of_words(slot->words[0], slot->words[1]);
}

// Converts to the narrow form a value whose scale the plan knows.
INLINE decimal numeric_to_decimal(const numeric a, bool* unsure) {
  *unsure |= (a.magnitude.high != 0) | (a.magnitude.low > LONG_MAX);
  return a.negative ? -a.magnitude.low : a.magnitude.low;
}

INLINE numeric numeric_negate(const numeric a) {
  return make_numeric(a.magnitude, a.scale, !a.negative);
}
INLINE numeric numeric_abs(const numeric a) { return (numeric){a.magnitude, a.scale, false}; }
INLINE decimal numeric_sign(const numeric a) {
  return a.negative ? -1 : !u128_is_zero(a.magnitude);
}

INLINE u128 magnitude_product(const u128 a, const u128 b, bool* unsure) {
  *unsure |= u128_estimate(a) * u128_estimate(b) >= NUMERIC_SAFE_ESTIMATE;
  return u128_multiply(a, b);
}

// `scale` is not below the value's own.
INLINE u128 magnitude_at(const numeric a, const int scale, bool* unsure) {
  if (scale == a.scale) return a.magnitude;
  return magnitude_product(a.magnitude, u128_power_of_ten(scale - a.scale), unsure);
}

INLINE long numeric_compare(const numeric a, const numeric b) {
  const bool swapped = a.scale > b.scale;
  const u128 coarse = swapped ? b.magnitude : a.magnitude;
  const u128 fine = swapped ? a.magnitude : b.magnitude;
  const u128 unit = u128_power_of_ten(swapped ? a.scale - b.scale : b.scale - a.scale);
  const u128 raised = u128_multiply(coarse, unit);
  const long order = u128_estimate(coarse) * u128_estimate(unit) > 0x1p127
                         ? 1
                         : (long)u128_less(fine, raised) - (long)u128_less(raised, fine);
  if (a.negative != b.negative) return a.negative ? -1 : 1;
  return swapped != a.negative ? -order : order;
}

INLINE numeric numeric_add(const numeric a, const numeric b, bool* unsure) {
  const int scale = max(a.scale, b.scale);
  const numeric sum =
      numeric_of_signed(u128_add(u128_negate_if(magnitude_at(a, scale, unsure), a.negative),
                                 u128_negate_if(magnitude_at(b, scale, unsure), b.negative)),
                        scale);
  *unsure |= sum.magnitude.high >> 62 != 0;
  return sum;
}

INLINE numeric numeric_subtract(const numeric a, const numeric b, bool* unsure) {
  return numeric_add(a, numeric_negate(b), unsure);
}

INLINE numeric numeric_multiply(const numeric a, const numeric b, bool* unsure) {
  *unsure |= a.scale + b.scale > NUMERIC_MAX_SCALE;
  return make_numeric(magnitude_product(a.magnitude, b.magnitude, unsure), a.scale + b.scale,
                      a.negative != b.negative);
}

// The first group of digits that is not zero, and its power of 10,000.
typedef struct {
  ulong value;
  int weight;
} numeric_group;

INLINE numeric_group numeric_leading_group(const numeric a) {
  if (u128_is_zero(a.magnitude)) return (numeric_group){0, 0};
  // The shift rounds down, where a division would round toward zero.
  const int weight = (u128_decimal_digits(a.magnitude) - 1 - a.scale) >> 2;
  const int after = a.scale + weight * NUMERIC_GROUP_DIGITS;
  if (after <= 0) return (numeric_group){a.magnitude.low * POWERS_OF_TEN[-after], weight};
  return (numeric_group){u128_divide(a.magnitude, u128_power_of_ten(after)).quotient.low, weight};
}

// PostgreSQL guesses a quotient's weight from the leading groups, and picks the scale from that.
INLINE int numeric_quotient_scale(const numeric a, const numeric b) {
  const numeric_group dividend = numeric_leading_group(a);
  const numeric_group divisor = numeric_leading_group(b);
  const int weight = dividend.weight - divisor.weight - (dividend.value <= divisor.value);
  return max(NUMERIC_QUOTIENT_DIGITS - weight * NUMERIC_GROUP_DIGITS, max(a.scale, b.scale));
}

OUT_OF_LINE numeric numeric_divide(const numeric a, const numeric b, bool* unsure) {
  const int scale = numeric_quotient_scale(a, b);
  if (u128_is_zero(b.magnitude) | (scale > NUMERIC_MAX_SCALE)) {
    *unsure = true;
    return a;
  }
  u128_division division = u128_divide(a.magnitude, b.magnitude);
  for (int zeros = scale + b.scale - a.scale; zeros > 0; zeros -= 14) {
    const ulong factor = POWERS_OF_TEN[min(zeros, 14)];
    *unsure |= u128_estimate(division.quotient) * (double)factor >= NUMERIC_SAFE_ESTIMATE;
    u128_extend_division(&division, factor);
  }
  return make_numeric(u128_add(division.quotient, u128_of(u128_half_remains(division))), scale,
                      a.negative != b.negative);
}

OUT_OF_LINE u128_division numeric_whole_division(const numeric a, const numeric b, bool* unsure) {
  const int scale = max(a.scale, b.scale);
  const u128 dividend = magnitude_at(a, scale, unsure);
  const u128 divisor = magnitude_at(b, scale, unsure);
  *unsure |= u128_is_zero(divisor);
  return u128_divide(dividend, *unsure ? u128_of(1) : divisor);
}

INLINE numeric numeric_modulo(const numeric a, const numeric b, bool* unsure) {
  return make_numeric(numeric_whole_division(a, b, unsure).remainder, max(a.scale, b.scale),
                      a.negative);
}

INLINE numeric numeric_whole_quotient(const numeric a, const numeric b, bool* unsure) {
  return make_numeric(numeric_whole_division(a, b, unsure).quotient, 0, a.negative != b.negative);
}

INLINE numeric numeric_limit_digits(const numeric a, const long digits, bool* unsure) {
  *unsure |= !u128_less(a.magnitude, u128_power_of_ten(digits));
  return a;
}

// Returns the value that both bounds have, and is unsure if they differ. They have the same scale.
INLINE numeric numeric_agreed(const numeric low, const numeric high, bool* unsure) {
  *unsure |=
      !u128_is_zero(u128_subtract(low.magnitude, high.magnitude)) | (low.negative != high.negative);
  return low;
}

// Returns the square root of a value that is not negative, at that value's scale. A root is right
// if the radicand exceeds its square by more than minus the root, and by the root at most. That
// excess is small, so its terms may wrap.
OUT_OF_LINE numeric numeric_root_at_scale(const numeric a, bool* unsure) {
  const u128 unit = u128_power_of_ten(a.scale);
  const double estimate = sqrt(u128_estimate(a.magnitude) * u128_estimate(unit));
  *unsure |= estimate > 0x1p86;
  if (*unsure | (estimate == 0)) return a;
  const u128 radicand = u128_multiply(a.magnitude, unit);
  for (u128 root = u128_of_double(estimate);;) {
    const numeric excess = numeric_of_signed(u128_subtract(radicand, u128_multiply(root, root)), 0);
    if (excess.negative ? u128_less(excess.magnitude, root) : !u128_less(root, excess.magnitude))
      return make_numeric(root, a.scale, false);
    const double step = u128_estimate(excess.magnitude) / (2 * estimate);
    root = u128_add(root, u128_negate_if(u128_of_double(step < 1 ? 1.0 : step), excess.negative));
  }
}
