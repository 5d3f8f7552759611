// The floating-point operations that OpenCL rounds exactly as the host does. `real` is held in a
// double too: rounding the double result of + - * / again gives the correctly rounded float.

#define RADIANS_PER_DEGREE 0.0174532925199432957692

// Columns hold floats as integers in the same order: a negative value has its other bits flipped.
INLINE long flip_negative(const long bits) { return bits ^ ((bits >> 63) & LONG_MAX); }

INLINE double float8_from_key(const long key) { return as_double(flip_negative(key)); }

// A device may flush subnormal floats to zero, so those are scaled by hand.
INLINE double float4_from_key(const long key) {
  const int magnitude = (key ^ (key >> 63)) & INT_MAX;
  const double value = magnitude < 0x800000 ? magnitude * 0x1p-149 : (double)as_float(magnitude);
  return key < 0 ? -value : value;
}

// PostgreSQL's order: the zeros are equal, and so are all NaNs, above everything else.
INLINE long float_rank(const double a) {
  return a != a ? LONG_MAX : a == 0 ? 0 : flip_negative(as_long(a));
}

INLINE bool is_infinite(const double a) { return fabs(a) == INFINITY; }

// In vectors, a comparison costs more than arithmetic does, so the checks make few. Unlike fmax and
// fmin, the next two functions are one instruction, and may give either operand beside a NaN.
INLINE double larger(const double a, const double b) { return a > b ? a : b; }
INLINE double smaller(const double a, const double b) { return a < b ? a : b; }

// Returns whether finite operands gave an infinite result. Two infinities differ by NaN.
INLINE bool has_become_infinite(const double result, const double a, const double b) {
  return fabs(result) - larger(fabs(a), fabs(b)) == INFINITY;
}

INLINE double float8_add(const double a, const double b, bool* unsure) {
  const double sum = a + b;
  *unsure |= has_become_infinite(sum, a, b);
  return sum;
}

INLINE double float8_subtract(const double a, const double b, bool* unsure) {
  return float8_add(a, -b, unsure);
}

INLINE double float8_multiply(const double a, const double b, bool* unsure) {
  const double product = a * b;
  *unsure |= has_become_infinite(product, a, b);
  *unsure |= (product == 0) & (smaller(fabs(a), fabs(b)) != 0);
  return product;
}

INLINE double float8_divide(const double a, const double b, bool* unsure) {
  const double quotient = a / b;
  *unsure |= (b == 0) | (is_infinite(quotient) & !is_infinite(a));
  *unsure |= (quotient == 0) & (a != 0) & !is_infinite(b);
  return quotient;
}

INLINE double float8_sqrt(const double a, bool* unsure) {
  *unsure |= a < 0;
  return sqrt(a);
}

INLINE double float8_radians(const double a, bool* unsure) {
  return float8_multiply(a, RADIANS_PER_DEGREE, unsure);
}
INLINE double float8_degrees(const double a, bool* unsure) {
  return float8_divide(a, RADIANS_PER_DEGREE, unsure);
}
INLINE double float8_negate(const double a) { return -a; }
INLINE double float8_abs(const double a) { return fabs(a); }
INLINE double float8_round(const double a) { return rint(a); }
INLINE double float8_trunc(const double a) { return trunc(a); }
INLINE double float8_floor(const double a) { return floor(a); }
INLINE double float8_ceil(const double a) { return ceil(a); }
INLINE double float8_sign(const double a) { return a > 0 ? 1.0 : a < 0 ? -1.0 : 0.0; }

INLINE double to_float4(const double a, bool* unsure) {
  const double magnitude = fabs(a);
  *unsure |= ((magnitude > FLT_MAX) & !is_infinite(a)) | ((magnitude < FLT_MIN) & (a != 0));
  return (float)a;
}

INLINE double float4_add(const double a, const double b, bool* unsure) {
  return to_float4(a + b, unsure);
}
INLINE double float4_subtract(const double a, const double b, bool* unsure) {
  return to_float4(a - b, unsure);
}
INLINE double float4_multiply(const double a, const double b, bool* unsure) {
  return to_float4(a * b, unsure);
}
INLINE double float4_divide(const double a, const double b, bool* unsure) {
  return to_float4(float8_divide(a, b, unsure), unsure);
}

INLINE double integer_to_float8(const long a) { return DOUBLE_OF_LONG(a); }
INLINE double integer_to_float4(const long a) { return (float)a; }

INLINE long float_to_int8(const double a, bool* unsure) {
  const bool fits = fabs(a) < 0x1p63;
  *unsure |= !fits;
  return (long)rint(fits ? a : 0.0);
}

INLINE long float_to_int4(const double a, bool* unsure) {
  return to_int4(float_to_int8(a, unsure), unsure);
}
INLINE long float_to_int2(const double a, bool* unsure) {
  return to_int2(float_to_int8(a, unsure), unsure);
}
