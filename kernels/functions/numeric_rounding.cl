// Rounding a wide numeric to a number of places after the point. A negative number of places
// clears digits before it.

typedef enum { NUMERIC_ROUND, NUMERIC_TRUNC, NUMERIC_FLOOR, NUMERIC_CEIL } numeric_rounding;

INLINE numeric numeric_of_division(const u128_division division, const int scale,
                                   const bool negative, const numeric_rounding rounding) {
  const bool away_from_zero = rounding == (negative ? NUMERIC_FLOOR : NUMERIC_CEIL);
  const bool grows = rounding == NUMERIC_ROUND ? u128_half_remains(division)
                                               : away_from_zero & !u128_is_zero(division.remainder);
  return make_numeric(u128_add(division.quotient, u128_of(grows)), scale, negative);
}

OUT_OF_LINE numeric numeric_to_places(const numeric a, const long places,
                                      const numeric_rounding rounding, bool* unsure) {
  if ((places > NUMERIC_MAX_SCALE) | (places < a.scale - NUMERIC_MAX_SCALE)) {
    *unsure = true;
    return a;
  }
  if (places >= a.scale) return (numeric){magnitude_at(a, places, unsure), places, a.negative};
  const numeric kept = numeric_of_division(
      u128_divide(a.magnitude, u128_power_of_ten(a.scale - places)), places, a.negative, rounding);
  return places >= 0 ? kept : (numeric){magnitude_at(kept, 0, unsure), 0, kept.negative};
}

// PostgreSQL's quotient is off by at most 5e-17 of its size. A ratio of integers below 1e16 is
// either on a whole or a half, or further than that from one, so it rounds the same way.
INLINE numeric numeric_quotient_to_places(const numeric a, const numeric b, const long places,
                                          const numeric_rounding rounding, bool* unsure) {
  const int zeros = places + b.scale - a.scale;
  bool too_long = (places < 0) | (places > NUMERIC_MAX_SCALE) | u128_is_zero(b.magnitude);
  const u128 dividend = magnitude_at(a, a.scale + max(zeros, 0), &too_long);
  const u128 divisor = magnitude_at(b, b.scale + max(-zeros, 0), &too_long);
  if (too_long | ((dividend.high | divisor.high) != 0) | (dividend.low >= POWERS_OF_TEN[16])) {
    const numeric quotient = numeric_divide(a, b, unsure);
    return *unsure ? quotient : numeric_to_places(quotient, places, rounding, unsure);
  }
  return numeric_of_division(u128_divide(dividend, divisor), places, a.negative != b.negative,
                             rounding);
}

INLINE numeric numeric_round(const numeric a, const long places, bool* unsure) {
  return numeric_to_places(a, places, NUMERIC_ROUND, unsure);
}
INLINE numeric numeric_trunc(const numeric a, const long places, bool* unsure) {
  return numeric_to_places(a, places, NUMERIC_TRUNC, unsure);
}
INLINE numeric numeric_floor(const numeric a, const long places, bool* unsure) {
  return numeric_to_places(a, places, NUMERIC_FLOOR, unsure);
}
INLINE numeric numeric_ceil(const numeric a, const long places, bool* unsure) {
  return numeric_to_places(a, places, NUMERIC_CEIL, unsure);
}

INLINE numeric numeric_round_quotient(const numeric a, const numeric b, const long places,
                                      bool* unsure) {
  return numeric_quotient_to_places(a, b, places, NUMERIC_ROUND, unsure);
}
INLINE numeric numeric_trunc_quotient(const numeric a, const numeric b, const long places,
                                      bool* unsure) {
  return numeric_quotient_to_places(a, b, places, NUMERIC_TRUNC, unsure);
}
INLINE numeric numeric_floor_quotient(const numeric a, const numeric b, const long places,
                                      bool* unsure) {
  return numeric_quotient_to_places(a, b, places, NUMERIC_FLOOR, unsure);
}
INLINE numeric numeric_ceil_quotient(const numeric a, const numeric b, const long places,
                                     bool* unsure) {
  return numeric_quotient_to_places(a, b, places, NUMERIC_CEIL, unsure);
}
