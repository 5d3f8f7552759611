// The words that a row adds to its group's aggregates, and the values that those give in the end.
//
// A sum is kept in limbs of 32 bits, which 2^31 rows cannot overflow and which need no carry.

INLINE long low_limb(const long a) { return a & UINT_MAX; }
INLINE long high_limb(const long a) { return a >> 32; }

INLINE long square_limb(const long a, const long index) {
  return (index < 2 ? wrapping_multiply(a, a) : mul_hi(a, a)) >> 32 * (index % 2) & UINT_MAX;
}

INLINE long long_of_limbs(const long low, const long high, bool* unsure) {
  const long carried = wrapping_add(high, low >> 32);
  *unsure |= carried != (int)carried;
  return (ulong)carried << 32 | (uint)low;
}

INLINE numeric numeric_of_two_limbs(const long low, const long high) {
  const long carried = wrapping_add(high, low >> 32);
  return numeric_of_signed((u128){(ulong)carried << 32 | (uint)low, carried >> 32}, 0);
}

// No limb is negative.
INLINE numeric numeric_of_four_limbs(const long l0, const long l1, const long l2, const long l3,
                                     const long scale, bool* unsure) {
  const u128 upper = numeric_of_two_limbs(l2, l3).magnitude;
  *unsure |= ((upper.high | upper.low >> 61) != 0) | (scale > NUMERIC_MAX_SCALE);
  return make_numeric(u128_add(numeric_of_two_limbs(l0, l1).magnitude, (u128){0, upper.low}), scale,
                      false);
}

// `spread` is the rows' count times the sum of their squares, less the square of their sum.
INLINE numeric numeric_variance(const numeric spread, const long rows, const long degrees,
                                bool* unsure) {
  if (spread.negative | u128_is_zero(spread.magnitude)) return numeric_of_decimal(0, 0);
  return numeric_divide(
      spread, make_numeric(u128_multiply(u128_of(rows), u128_of(degrees)), 0, false), unsure);
}

// The sum is a whole number at that scale.
INLINE numeric numeric_at_lower_scale(const decimal a, const long stored_scale, const long scale) {
  const long places = clamp(scale, 0L, stored_scale);
  return numeric_of_decimal(a / (long)POWERS_OF_TEN[stored_scale - places], places);
}

INLINE interval interval_of_sums(const long months, const long days, const long time,
                                 bool* unsure) {
  *unsure |= (months != (int)months) | (days != (int)days);
  return interval_finite((interval){months, days, time}, unsure);
}

// Carries `count` limbs into one more digit than that, and returns whether the sum is negative.
INLINE bool carry_limbs(const long* limbs, const int count, uint* digits) {
  long carry = 0;
  for (int index = 0; index < count; ++index) {
    carry = wrapping_add(carry, limbs[index]);
    digits[index] = (uint)carry;
    carry >>= 32;
  }
  digits[count] = (uint)carry;
  ulong borrow = 1;
  for (int index = 0; carry < 0 && index <= count; ++index) {
    borrow += ~digits[index];
    digits[index] = (uint)borrow;
    borrow >>= 32;
  }
  return carry < 0;
}

// A wide numeric at the highest scale, where values of all scales can be added and compared.
#define FIXED_LIMBS 8
typedef struct {
  u128 low;
  u128 high;
  bool negative;
} fixed_numeric;

INLINE u128 product_of_words(const ulong a, const ulong b) { return (u128){a * b, mul_hi(a, b)}; }

INLINE fixed_numeric numeric_as_fixed(const numeric a) {
  const u128 x = a.magnitude, y = u128_power_of_ten(NUMERIC_MAX_SCALE - a.scale);
  const u128 lowest = product_of_words(x.low, y.low);
  // Both factors are below 2^126, so the sum does not wrap.
  const u128 middle =
      u128_add(u128_add(product_of_words(x.low, y.high), product_of_words(x.high, y.low)),
               u128_of(lowest.high));
  return (fixed_numeric){{lowest.low, middle.low},
                         u128_add(product_of_words(x.high, y.high), u128_of(middle.high)),
                         a.negative};
}

INLINE ulong fixed_magnitude_word(const fixed_numeric a, const long index) {
  return index == 0 ? a.low.low : index == 1 ? a.low.high : index == 2 ? a.high.low : a.high.high;
}

INLINE uint fixed_digit(const fixed_numeric a, const long index) {
  return fixed_magnitude_word(a, index / 2) >> 32 * (index % 2);
}

INLINE long fixed_limb(const fixed_numeric a, const long index) {
  return a.negative ? -(long)fixed_digit(a, index) : fixed_digit(a, index);
}

// Returns a word of the value as a key. The last word has the sign in its top bit.
INLINE long fixed_key_word(const fixed_numeric a, const long index) {
  return fixed_magnitude_word(a, index) | (ulong)((index == 3) & a.negative) << 63;
}

typedef struct {
  uint digits[2 * FIXED_LIMBS];
} fixed_square;

OUT_OF_LINE fixed_square square_of_fixed(const fixed_numeric a) {
  fixed_square square = {{0}};
  for (int row = 0; row < FIXED_LIMBS; ++row) {
    ulong carry = 0;
    for (int column = 0; column < FIXED_LIMBS; ++column) {
      carry += (ulong)fixed_digit(a, row) * fixed_digit(a, column) + square.digits[row + column];
      square.digits[row + column] = (uint)carry;
      carry >>= 32;
    }
    square.digits[row + FIXED_LIMBS] = (uint)carry;
  }
  return square;
}

INLINE long fixed_square_limb(const fixed_square a, const long index) { return a.digits[index]; }

// The sum is a whole number at that scale.
OUT_OF_LINE numeric numeric_of_fixed_limbs(const long l0, const long l1, const long l2,
                                           const long l3, const long l4, const long l5,
                                           const long l6, const long l7, const long scale,
                                           bool* unsure) {
  const long limbs[FIXED_LIMBS] = {l0, l1, l2, l3, l4, l5, l6, l7};
  uint digits[FIXED_LIMBS + 1];
  const bool negative = carry_limbs(limbs, FIXED_LIMBS, digits);
  const int places = clamp(scale, 0L, (long)NUMERIC_MAX_SCALE);
  for (int zeros = NUMERIC_MAX_SCALE - places; zeros > 0; zeros -= 9) {
    const ulong divisor = POWERS_OF_TEN[min(zeros, 9)];
    ulong rest = 0;
    for (int index = FIXED_LIMBS; index >= 0; --index) {
      rest = rest << 32 | digits[index];
      digits[index] = rest / divisor;
      rest %= divisor;
    }
  }
  *unsure |= (digits[3] >> 30 | digits[4] | digits[5] | digits[6] | digits[7] | digits[8]) != 0;
  return make_numeric(
      (u128){upsample(digits[1], digits[0]), upsample(digits[3] << 2 >> 2, digits[2])}, places,
      negative);
}

INLINE numeric numeric_of_fixed_key(const long w0, const long w1, const long w2, const long w3,
                                    const long scale, bool* unsure) {
  const numeric magnitude =
      numeric_of_fixed_limbs((uint)w0, (ulong)w0 >> 32, (uint)w1, (ulong)w1 >> 32, (uint)w2,
                             (ulong)w2 >> 32, (uint)w3, (w3 & LONG_MAX) >> 32, scale, unsure);
  return w3 < 0 ? numeric_negate(magnitude) : magnitude;
}

// A sum of floats is an integer of six limbs, in units of 2^-128. A sum of their products has
// twice as many, in units of 2^-256.
#define FLOAT_LIMBS 6
#define FLOAT_LOWEST_BIT (-128)

INLINE ulong float_mantissa(const double a) {
  return (as_ulong(a) & 0xFFFFFFFFFFFFFUL) | (ulong)((as_ulong(a) >> 52 & 0x7FF) != 0) << 52;
}

// Returns where the mantissa's lowest bit lies among the limbs.
INLINE long float_place(const double a) {
  return (long)(as_ulong(a) >> 52 & 0x7FF) - 1075 - FLOAT_LOWEST_BIT;
}

INLINE long shifted_limb(const ulong word, const long shift) {
  const ulong bits = shift >= 0 ? word << (shift & 63) : word >> (-shift & 63);
  return (shift > -64) & (shift < 32) ? bits & UINT_MAX : 0;
}

// The host adds a value that has bits outside the limbs.
INLINE long float_limb(const double a, const long index, bool* unsure) {
  *unsure |= (as_ulong(a) << 1 != 0) & ((ulong)float_place(a) > 32 * FLOAT_LIMBS - 53);
  const long limb = shifted_limb(float_mantissa(a), float_place(a) - 32 * index);
  return as_long(a) < 0 ? -limb : limb;
}

// Both factors are also given to float_limb, which checks their range.
INLINE long float_product_limb(const double a, const double b, const long index) {
  const u128 product = product_of_words(float_mantissa(a), float_mantissa(b));
  const long shift = float_place(a) + float_place(b) - 32 * index;
  const long limb = shifted_limb(product.low, shift) | shifted_limb(product.high, shift + 64);
  return (as_long(a) ^ as_long(b)) < 0 ? -limb : limb;
}

INLINE long is_minus_zero(const double a) { return as_long(a) == LONG_MIN; }

// Rounds the sum once, to a real or a double. The top 64 bits decide that, if the lowest of them
// also says whether any below them is set.
OUT_OF_LINE double float_of_limbs(const long l0, const long l1, const long l2, const long l3,
                                  const long l4, const long l5, const bool is_real,
                                  const bool all_are_minus_zero) {
  const long limbs[FLOAT_LIMBS] = {l0, l1, l2, l3, l4, l5};
  uint digits[FLOAT_LIMBS + 1];
  const bool negative = carry_limbs(limbs, FLOAT_LIMBS, digits);
  int top = FLOAT_LIMBS;
  while (top > 2 && digits[top] == 0) --top;
  const int shift = clz(digits[top]);
  const ulong third = (ulong)digits[top - 2] << shift;
  uint below = (uint)third;
  for (int index = 0; index < top - 2; ++index) below |= digits[index];
  const ulong bits = upsample(digits[top], digits[top - 1]) << shift | third >> 32 | (below != 0);
  const double sum = ldexp(is_real ? (double)(float)bits : (double)bits,
                           32 * (top - 1) - shift + FLOAT_LOWEST_BIT);
  return negative | all_are_minus_zero ? -sum : sum;
}

INLINE double float_average(const double sum, const long count) { return sum / (double)count; }

// Candidates are compared as unsigned, so that zero is below them all. A minimum is the maximum of
// complements. Each function is its own inverse.
INLINE long maximum_candidate(const long a) { return a ^ LONG_MIN; }
INLINE long minimum_candidate(const long a) { return a ^ LONG_MAX; }

// The mantissa is high * 2^64 + low, with both signed, so that high is 0 for any that fits a long.
INLINE long mantissa_low(const numeric a) { return u128_negate_if(a.magnitude, a.negative).low; }
INLINE long mantissa_high(const numeric a) {
  const u128 mantissa = u128_negate_if(a.magnitude, a.negative);
  return mantissa.high + (mantissa.low >> 63);
}

// The days and the time in microseconds, which orders intervals that have the same months.
INLINE long interval_span(const interval a, bool* unsure) {
  *unsure |= (abs(a.days) >> 25 != 0) | (abs(a.time) >> 62 != 0);
  return wrapping_add(wrapping_multiply(a.days, MICROSECONDS_PER_DAY), a.time);
}

// What the span does not tell: 0 for '1 day' and for a difference of timestamps, -1 for '24 hours'.
INLINE long interval_extra_days(const interval a, const long span) {
  return wrapping_subtract(a.days, span / MICROSECONDS_PER_DAY);
}

// Makes the value's row a recheck.
INLINE long left_to_host(const long a, bool* unsure) {
  *unsure = true;
  return a;
}
