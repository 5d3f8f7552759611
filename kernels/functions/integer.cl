// Booleans and integers. smallint, integer and bigint are all `long`; only their limits differ.

INLINE bool long_to_bool(const long a) { return a != 0; }
INLINE long bool_to_long(const bool a) { return a; }

// What a comparison with an argument comes to: the host works out which values satisfy it.
typedef struct {
  long low;
  long high;
} integer_range;

INLINE integer_range integer_range_argument(global const argument* slot) {
  return (integer_range){slot->words[0], slot->words[1]};
}

INLINE bool within(const long a, const integer_range range) {
  return (a >= range.low) & (a <= range.high);
}

INLINE long wrapping_add(const long a, const long b) { return (ulong)a + (ulong)b; }
INLINE long wrapping_subtract(const long a, const long b) { return (ulong)a - (ulong)b; }
INLINE long wrapping_multiply(const long a, const long b) { return (ulong)a * (ulong)b; }

INLINE long int8_add(const long a, const long b, bool* unsure) {
  const long sum = wrapping_add(a, b);
  *unsure |= ((a ^ sum) & (b ^ sum)) < 0;
  return sum;
}

INLINE long int8_subtract(const long a, const long b, bool* unsure) {
  const long difference = wrapping_subtract(a, b);
  *unsure |= ((a ^ b) & (a ^ difference)) < 0;
  return difference;
}

// An estimate in floating point vectorises, and a product's upper half does not.
INLINE long int8_multiply(const long a, const long b, bool* unsure) {
  *unsure |= fabs(DOUBLE_OF_LONG(a) * DOUBLE_OF_LONG(b)) > 9.22e18;
  return wrapping_multiply(a, b);
}

INLINE long int8_divide(const long a, const long b, bool* unsure) {
  const bool traps = (b == 0) | ((a == LONG_MIN) & (b == -1));
  *unsure |= traps;
  return a / (traps ? 1 : b);
}

INLINE long int8_modulo(const long a, const long b, bool* unsure) {
  *unsure |= b == 0;
  return a % ((b == 0) | (b == -1) ? 1 : b);
}

INLINE long int8_negate(const long a, bool* unsure) { return int8_subtract(0, a, unsure); }

INLINE long int8_abs(const long a, bool* unsure) {
  *unsure |= a == LONG_MIN;
  return a < 0 ? wrapping_subtract(0, a) : a;
}

INLINE long to_int2(const long a, bool* unsure) {
  *unsure |= a != (short)a;
  return a;
}

INLINE long to_int4(const long a, bool* unsure) {
  *unsure |= a != (int)a;
  return a;
}

// Doubles divide 32-bit integers exactly, and much faster than the integer unit does.
INLINE long narrow_quotient(const long a, const long b, bool* unsure) {
  *unsure |= b == 0;
  return (long)((double)(int)a / (double)((int)b == 0 ? 1 : (int)b));
}

INLINE long int4_modulo(const long a, const long b, bool* unsure) {
  return wrapping_subtract(a, wrapping_multiply(b, narrow_quotient(a, b, unsure)));
}

INLINE long int4_add(const long a, const long b, bool* unsure) {
  return to_int4(wrapping_add(a, b), unsure);
}
INLINE long int4_subtract(const long a, const long b, bool* unsure) {
  return to_int4(wrapping_subtract(a, b), unsure);
}
INLINE long int4_multiply(const long a, const long b, bool* unsure) {
  return to_int4(wrapping_multiply(a, b), unsure);
}
INLINE long int4_divide(const long a, const long b, bool* unsure) {
  return to_int4(narrow_quotient(a, b, unsure), unsure);
}
INLINE long int4_negate(const long a, bool* unsure) { return int4_subtract(0, a, unsure); }
INLINE long int4_abs(const long a, bool* unsure) { return to_int4(int8_abs(a, unsure), unsure); }

INLINE long int2_add(const long a, const long b, bool* unsure) {
  return to_int2(wrapping_add(a, b), unsure);
}
INLINE long int2_subtract(const long a, const long b, bool* unsure) {
  return to_int2(wrapping_subtract(a, b), unsure);
}
INLINE long int2_multiply(const long a, const long b, bool* unsure) {
  return to_int2(wrapping_multiply(a, b), unsure);
}
INLINE long int2_divide(const long a, const long b, bool* unsure) {
  return to_int2(narrow_quotient(a, b, unsure), unsure);
}
INLINE long int2_negate(const long a, bool* unsure) { return int2_subtract(0, a, unsure); }
INLINE long int2_abs(const long a, bool* unsure) { return to_int2(int8_abs(a, unsure), unsure); }

// Narrow integers are held with their sign extended, which the bitwise operations keep.
INLINE long bitwise_and(const long a, const long b) { return a & b; }
INLINE long bitwise_or(const long a, const long b) { return a | b; }
INLINE long bitwise_xor(const long a, const long b) { return a ^ b; }
INLINE long bitwise_not(const long a) { return ~a; }

// PostgreSQL shifts as C does, so what a count outside the width gives is up to the host's CPU.
INLINE long int8_shift_left(const long a, const long count, bool* unsure) {
  *unsure |= (ulong)count >= 64;
  return (ulong)a << count;
}
INLINE long int8_shift_right(const long a, const long count, bool* unsure) {
  *unsure |= (ulong)count >= 64;
  return a >> count;
}
INLINE long int4_shift_left(const long a, const long count, bool* unsure) {
  *unsure |= (ulong)count >= 32;
  return (int)((ulong)a << count);
}
INLINE long int4_shift_right(const long a, const long count, bool* unsure) {
  *unsure |= (ulong)count >= 32;
  return a >> count;
}
INLINE long int2_shift_left(const long a, const long count, bool* unsure) {
  return (short)int4_shift_left(a, count, unsure);
}
