// Unsigned 128-bit integers, and powers of ten. Arithmetic wraps.

typedef struct {
  ulong low;
  ulong high;
} u128;

constant ulong POWERS_OF_TEN[20] = {1UL,
                                    10UL,
                                    100UL,
                                    1000UL,
                                    10000UL,
                                    100000UL,
                                    1000000UL,
                                    10000000UL,
                                    100000000UL,
                                    1000000000UL,
                                    10000000000UL,
                                    100000000000UL,
                                    1000000000000UL,
                                    10000000000000UL,
                                    100000000000000UL,
                                    1000000000000000UL,
                                    10000000000000000UL,
                                    100000000000000000UL,
                                    1000000000000000000UL,
                                    10000000000000000000UL};

INLINE u128 u128_of(const ulong a) { return (u128){a, 0}; }
INLINE bool u128_is_zero(const u128 a) { return (a.low | a.high) == 0; }

INLINE bool u128_less(const u128 a, const u128 b) {
  return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low));
}

INLINE u128 u128_add(const u128 a, const u128 b) {
  const ulong low = a.low + b.low;
  return (u128){low, a.high + b.high + (low < a.low)};
}

INLINE u128 u128_subtract(const u128 a, const u128 b) {
  return (u128){a.low - b.low, a.high - b.high - (a.low < b.low)};
}

INLINE u128 u128_negate_if(const u128 a, const bool negate) {
  const ulong mask = -(ulong)negate;
  return u128_add((u128){a.low ^ mask, a.high ^ mask}, u128_of(negate));
}

INLINE u128 u128_multiply(const u128 a, const u128 b) {
  return (u128){a.low * b.low, mul_hi(a.low, b.low) + a.low * b.high + a.high * b.low};
}

// Exponents outside 0 to 38 are clamped.
INLINE u128 u128_power_of_ten(const int exponent) {
  if (exponent <= 19) return u128_of(POWERS_OF_TEN[max(exponent, 0)]);
  return u128_multiply(u128_of(POWERS_OF_TEN[19]), u128_of(POWERS_OF_TEN[min(exponent, 38) - 19]));
}

INLINE int u128_bits(const u128 a) { return a.high != 0 ? 128 - clz(a.high) : 64 - clz(a.low); }

// 1233 / 4096 is just under log10(2).
INLINE int u128_decimal_digits(const u128 a) {
  const int at_least = u128_bits(a) * 1233 >> 12;
  return at_least + !u128_less(a, u128_power_of_ten(at_least));
}

// Returns the value as a double, to within two roundings.
INLINE double u128_estimate(const u128 a) { return (double)a.high * 0x1p64 + (double)a.low; }

INLINE u128 u128_of_double(const double a) {
  const ulong high = (ulong)(a * 0x1p-64);
  return (u128){(ulong)(a - (double)high * 0x1p64), high};
}

// Long division, about 47 bits at a time. Each part of the quotient is estimated in floating point,
// never too high, since no device has a fast wide divider.
typedef struct {
  u128 quotient;
  u128 remainder;
  u128 divisor;
  double reciprocal;
} u128_division;

OUT_OF_LINE u128_division u128_finish_division(u128_division state) {
  while (!u128_less(state.remainder, state.divisor)) {
    const double estimate = u128_estimate(state.remainder) * state.reciprocal;
    const u128 part = u128_of_double(estimate < 1 ? 1.0 : estimate);
    state.quotient = u128_add(state.quotient, part);
    state.remainder = u128_subtract(state.remainder, u128_multiply(part, state.divisor));
  }
  return state;
}

// The divisor is neither zero nor above 2^127.
INLINE u128_division u128_divide(const u128 a, const u128 divisor) {
  const double reciprocal = (1 - 0x1p-49) / u128_estimate(divisor);
  if ((a.high | divisor.high) != 0) {
    return u128_finish_division((u128_division){u128_of(0), a, divisor, reciprocal});
  }
  return (u128_division){u128_of(a.low / divisor.low), u128_of(a.low % divisor.low), divisor,
                         reciprocal};
}

// Goes on as if the dividend had been `factor` times as large, which is 2^47 at most. The estimate
// is then short by one at most, so the remainder is right even where its two terms wrap.
INLINE void u128_extend_division(u128_division* state, const ulong factor) {
  const long part = (long)(u128_estimate(state->remainder) * state->reciprocal * (double)factor);
  const u128 rest = u128_subtract(u128_multiply(state->remainder, u128_of(factor)),
                                  u128_multiply(state->divisor, u128_of(part)));
  const bool is_short = !u128_less(rest, state->divisor);
  state->remainder = u128_subtract(rest, is_short ? state->divisor : u128_of(0));
  state->quotient =
      u128_add(u128_multiply(state->quotient, u128_of(factor)), u128_of(part + is_short));
}

INLINE bool u128_half_remains(const u128_division division) {
  return !u128_less(u128_add(division.remainder, division.remainder), division.divisor);
}
