// The narrow form of numeric: the number times a power of ten that the plan knows. Most of its
// arithmetic is bigint's. Each `unit` is a power of ten, and a literal.

typedef long decimal;

INLINE decimal as_decimal(const long a) { return a; }
INLINE decimal decimal_argument(global const argument* slot) { return slot->words[0]; }

INLINE bool decimal_overflows(const decimal a, const long unit) {
  return (a > LONG_MAX / unit) | (a < -(LONG_MAX / unit));
}

INLINE decimal decimal_append_zeros(const decimal a, const long unit, bool* unsure) {
  *unsure |= decimal_overflows(a, unit);
  return wrapping_multiply(a, unit);
}

// The sign of a * unit - b. A product that overflows is beyond every b.
INLINE long decimal_compare(const decimal a, const long unit, const decimal b) {
  const bool overflows = decimal_overflows(a, unit);
  const long left = overflows ? a : wrapping_multiply(a, unit);
  const long right = overflows ? 0 : b;
  return (long)(left > right) - (long)(left < right);
}

INLINE decimal decimal_sign(const decimal a) { return (long)(a > 0) - (long)(a < 0); }

INLINE decimal decimal_trunc(const decimal a, const long unit) { return a / unit; }
INLINE decimal decimal_floor(const decimal a, const long unit) { return a / unit - (a % unit < 0); }
INLINE decimal decimal_ceil(const decimal a, const long unit) { return a / unit + (a % unit > 0); }
INLINE decimal decimal_round(const decimal a, const long unit) {
  return a / unit + (a % unit >= unit / 2) - (a % unit <= -unit / 2);
}

// The cast is never unsure itself, but PostgreSQL raises an error for some inputs that are unsure.
INLINE long decimal_to_int8(const decimal a, bool* unsure) { return a; }

INLINE decimal decimal_limit_digits(const decimal a, const long digits, bool* unsure) {
  *unsure |= abs(a) >= POWERS_OF_TEN[min(digits, 19L)];
  return a;
}
