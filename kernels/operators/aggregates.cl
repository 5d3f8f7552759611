// The words of float sums, variances and regressions, and of keys and extremes that take several.

// A sum of floats is an integer of six limbs, in units of 2^-128.
#define FLOAT_LIMBS 6
#define FLOAT_LOWEST_BIT (-128)

// The host adds a value that has bits outside the limbs.
INLINE long float_limb(const double a, const long index, bool* unsure) {
  const long exponent = as_ulong(a) >> 52 & 0x7FF;
  const ulong mantissa = (as_ulong(a) & 0xFFFFFFFFFFFFFUL) | (ulong)(exponent != 0) << 52;
  const long lowest = exponent - 1075 - FLOAT_LOWEST_BIT;
  *unsure |= (as_ulong(a) << 1 != 0) & ((ulong)lowest > 32 * FLOAT_LIMBS - 53);
  const long shift = lowest - 32 * index;
  const ulong bits = shift >= 0 ? mantissa << (shift & 63) : mantissa >> (-shift & 63);
  const long limb = (shift > -64) & (shift < 32) ? bits & UINT_MAX : 0;
  return as_long(a) < 0 ? -limb : limb;
}

INLINE long is_minus_zero(const double a) { return as_long(a) == LONG_MIN; }

// The limbs are carried first, or those of opposite signs could cancel after they were rounded.
INLINE double float_sum_estimate(global const ulong* limbs) {
  uint digits[FLOAT_LIMBS];
  long carry = 0;
  for (int index = 0; index < FLOAT_LIMBS; ++index) {
    carry += (long)limbs[index];
    digits[index] = (uint)carry;
    carry >>= 32;
  }
  double sum = (double)carry;
  for (int index = FLOAT_LIMBS; index-- > 0;) sum = sum * 0x1p32 + (double)digits[index];
  return sum * 0x1p-128;
}

// Each class spans 44 powers of two, so that its values are integers of 96 bits in one unit.
#define FLOAT_CLASS_BITS 44
// Class 0 runs from 2^-12 to 2^32, and has zero too.
#define FLOAT_CLASSES_BELOW 23

// The exact value as ±magnitude * 2^(44 * scale - 64). The scale is its class.
INLINE numeric float_as_fixed(const double a, bool* unsure) {
  // Beyond this PostgreSQL's sum of squares may overflow.
  *unsure |= !(fabs(a) < 1e140);
  const uint exponent = as_ulong(a) >> 52 & 0x7FF;
  const ulong mantissa = (as_ulong(a) & 0xFFFFFFFFFFFFFUL) | (ulong)(exponent != 0) << 52;
  const uint place = max(exponent, 1U) + 1;
  const uint shift = place % FLOAT_CLASS_BITS;
  const int scale = mantissa == 0 ? 0 : (int)(place / FLOAT_CLASS_BITS) - FLOAT_CLASSES_BELOW;
  return (numeric){{mantissa << shift, mantissa >> 1 >> (63 - shift)}, scale, a < 0};
}

typedef struct {
  ulong low;
  u128 high;
  bool negative;
} wide_product;

// Of magnitudes below 2^96, which numeric_limb makes sure of.
INLINE wide_product mantissa_product(const numeric a, const numeric b) {
  const u128 x = a.magnitude, y = b.magnitude;
  const u128 lowest = u128_multiply(u128_of(x.low), u128_of(y.low));
  const u128 crossed =
      u128_add(u128_multiply(x, u128_of(y.high)), u128_multiply(u128_of(x.high), u128_of(y.low)));
  return (wide_product){lowest.low, u128_add(crossed, u128_of(lowest.high)),
                        a.negative != b.negative};
}

INLINE long product_limb(const wide_product a, const long index) {
  const ulong word = index < 2 ? a.low : index < 4 ? a.high.low : a.high.high;
  const long limb = word >> 32 * (index % 2) & UINT_MAX;
  return a.negative ? -limb : limb;
}

// The mantissa is high * 2^64 + low, with both signed, so that high is 0 for any that fits a long.
INLINE long mantissa_low(const numeric a) { return u128_negate_if(a.magnitude, a.negative).low; }

INLINE long mantissa_high(const numeric a) {
  const u128 mantissa = u128_negate_if(a.magnitude, a.negative);
  return mantissa.high + (mantissa.low >> 63);
}

INLINE long interval_word(const interval a, const long index) {
  return index == 0 ? a.months : index == 1 ? a.days : a.time;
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

// Eight bytes of text as a number that sorts as they do.
INLINE long bytes_in_order(const long word) {
  return as_long(as_uchar8(word).s76543210) ^ LONG_MIN;
}

// The first byte is lowest.
INLINE uint utf8_bytes(const uint code_point, const uint size) {
  uint encoded = 0, rest = code_point;
  for (uint count = 1; count < size; ++count, rest >>= 6)
    encoded = encoded << 8 | 0x80 | (rest & 0x3F);
  return size == 1 ? code_point : encoded << 8 | (0xF00 >> size & 0xFF) | rest;
}

// Eight bytes of a text that has a case map, padded with zeros.
OUT_OF_LINE ulong mapped_word(const text a, const uint begin) {
  ulong word = 0;
  for (uint at = 0, written = 0; at < a.size && written < begin + 8;) {
    const uint code_point = text_next(a, &at);
    const uint size = 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    if (written + size > begin) {
      const ulong encoded = utf8_bytes(code_point, size);
      word |= written < begin ? encoded >> 8 * (begin - written) : encoded << 8 * (written - begin);
    }
    written += size;
  }
  return word;
}

// As text_key_word, for a text that may have a case map.
INLINE long mapped_key_word(const text a, const long index, const long words, bool* unsure) {
  if (a.case_map == 0) return text_key_word(a, index, words, unsure);
  if (index == 0) *unsure |= mapped_word(a, 8 * words) != 0;
  return mapped_word(a, 8 * index);
}
