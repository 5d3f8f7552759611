// A row's place in ORDER BY, as words that sort as it does. A key gives a lower and an upper word,
// which are equal where it is exact. The lowest and the highest word are kept for NULL.

INLINE long lower_rank(const long a) { return clamp(a, LONG_MIN + 1, LONG_MAX - 2); }
INLINE long upper_rank(const long a) { return clamp(a, LONG_MIN + 2, LONG_MAX - 1); }

// One step of comparing a row's lower words with the threshold's.
INLINE bool ranks_before(const long word, const long threshold, const bool if_tied) {
  return (word < threshold) | ((word == threshold) & if_tied);
}

// In the functions below, `side` is -1 for the lower word and 1 for the upper.
#define ESTIMATE_ULPS (1L << 37)  // this margin covers rounding to a real, or to its six digits
INLINE long widen_rank(const long rank, const long side) {
  return add_sat(rank, side * ESTIMATE_ULPS);
}
INLINE long estimate_rank(const double a, const long side) {
  return widen_rank(float_rank(a), side);
}

INLINE long bounded_rank(const bounded a, const long side) {
  return float_rank(side < 0 ? bounded_low(a) : bounded_high(a));
}

INLINE long numeric_rank(const numeric a, const long side) {
  const double magnitude = u128_estimate(a.magnitude) / u128_estimate(u128_power_of_ten(a.scale));
  return estimate_rank(a.negative ? -magnitude : magnitude, side);
}

INLINE long uuid_rank(const uuid a, const long index) { return uuid_word(a, index) ^ LONG_MIN; }

// `side` is 0 but for the last word, which also stands for the bytes after it.
INLINE long text_rank(const text a, const long index, const long side, bool* unsure) {
  *unsure |= a.case_map != 0;
  const ulong word =
      a.size > 8 * index ? first_bytes(text_word(a, 8 * index), a.size - 8 * index) : 0;
  const long rank = as_long(as_uchar8(word).s76543210) ^ LONG_MIN;
  return add_sat(rank, (long)((side > 0) & (a.size > 8 * index + 8)));
}

// A window sorts by exact words. The functions below keep the two extremes for NULL, and their
// neighbours for the extreme values, which dates and timestamps use for infinity.
INLINE long exact_rank(const long a, bool* unsure) {
  *unsure |= (a == LONG_MIN + 1) | (a == LONG_MAX - 1);
  return clamp(a, LONG_MIN + 1, LONG_MAX - 1);
}

// The most significant word is the first.
INLINE long fixed_rank(const fixed_numeric a, const long index) {
  const ulong word = fixed_magnitude_word(a, 3 - index);
  return (a.negative ? ~word : word) ^ (index == 0 ? 0 : LONG_MIN);
}
