// The interpreter takes each instruction for several rows at once, its lanes. On a CPU that spreads
// the cost of decoding it. A GPU's work-items do the same by running in step, and have one lane.

#ifdef GPU_SHAPE
#define LANES 1
#define FOR_EACH_LANE(i) for (uint i = 0; i < 1; ++i)
#define FOR_ALL_LANES(i) FOR_EACH_LANE(i)
#else
#define LANES SINK_ROWS
// Lanes come in eights, so that a vectorised loop needs no second one for a remainder. The spare
// ones repeat a row, as nulls.
#define FOR_EACH_LANE(i) \
  _Pragma("clang loop vectorize(disable) unroll(disable)") for (size_t i = 0; i < 8 * eights; ++i)
#define FOR_ALL_LANES(i) \
  IN_LANES _Pragma("clang loop unroll(disable)") for (size_t i = 0; i < 8 * eights; ++i)
#endif

// BRIEF marks the routine of a brief instruction.
#if defined(GPU_SHAPE) && !defined(GPU_SHAPE_ON_CPU)
#define BRIEF INLINE
#else
#define BRIEF OUT_OF_LINE
#endif

#define IS_NULL 1
#define IS_UNSURE 2

INLINE uchar state_of(const bool null, const bool unsure) { return null | unsure << 1; }

// A null row has no doubts of its own.
INLINE uchar with_doubt(const uchar state, const bool doubt) {
  return state | (doubt & ~state & IS_NULL) << 1;
}

// A type of the function table has these two routines. Its words are LANES apart.
#define WORD(index) at[(index)*LANES]

INLINE long load_long(const long* at) { return *at; }
INLINE void store_long(long* at, const long a) { *at = a; }

INLINE bool load_bool(const long* at) { return *at != 0; }
INLINE void store_bool(long* at, const bool a) { *at = a; }

INLINE double load_double(const long* at) { return as_double(*at); }
INLINE void store_double(long* at, const double a) { *at = as_long(a); }

INLINE bounded load_bounded(const long* at) {
  return (bounded){as_double(WORD(0)), as_double(WORD(1))};
}
INLINE void store_bounded(long* at, const bounded a) {
  WORD(0) = as_long(a.value), WORD(1) = as_long(a.error);
}

INLINE integer_range load_integer_range(const long* at) {
  return (integer_range){WORD(0), WORD(1)};
}
INLINE void store_integer_range(long* at, const integer_range a) {
  WORD(0) = a.low, WORD(1) = a.high;
}

INLINE uuid load_uuid(const long* at) { return (uuid){WORD(0), WORD(1)}; }
INLINE void store_uuid(long* at, const uuid a) { WORD(0) = a.high, WORD(1) = a.low; }

INLINE interval load_interval(const long* at) { return (interval){WORD(0), WORD(1), WORD(2)}; }
INLINE void store_interval(long* at, const interval a) {
  WORD(0) = a.months, WORD(1) = a.days, WORD(2) = a.time;
}

INLINE numeric load_numeric(const long* at) {
  return (numeric){{WORD(0), WORD(1)}, WORD(2) >> 1, WORD(2) & 1};
}
INLINE void store_numeric(long* at, const numeric a) {
  WORD(0) = a.magnitude.low, WORD(1) = a.magnitude.high, WORD(2) = 2L * a.scale + a.negative;
}

INLINE fixed_numeric load_fixed_numeric(const long* at) {
  return (fixed_numeric){{WORD(0), WORD(1)}, {WORD(2), WORD(3)}, WORD(4) != 0};
}
INLINE void store_fixed_numeric(long* at, const fixed_numeric a) {
  WORD(0) = a.low.low, WORD(1) = a.low.high, WORD(2) = a.high.low, WORD(3) = a.high.high;
  WORD(4) = a.negative;
}

INLINE fixed_square load_fixed_square(const long* at) {
  fixed_square a;
  for (int digit = 0; digit < 2 * FIXED_LIMBS; ++digit)
    a.digits[digit] = WORD(digit / 2) >> digit % 2 * 32;
  return a;
}
INLINE void store_fixed_square(long* at, const fixed_square a) {
  for (int word = 0; word < FIXED_LIMBS; ++word)
    WORD(word) = upsample(a.digits[2 * word + 1], a.digits[2 * word]);
}

INLINE text load_text(const long* at) {
  return (text){(bytes)(size_t)WORD(0), WORD(1), WORD(1) >> 32, (bytes)(size_t)WORD(2)};
}
INLINE void store_text(long* at, const text a) {
  WORD(0) = text_address(a), WORD(1) = text_extent(a), WORD(2) = (size_t)a.case_map;
}

INLINE table load_table(const long* at) { return (table){(bytes)(size_t)WORD(0), WORD(1)}; }
INLINE void store_table(long* at, const table a) { WORD(0) = (size_t)a.start, WORD(1) = a.size; }

INLINE zone_table load_zone_table(const long* at) {
  return (zone_table){(global const zone_bucket*)(size_t)WORD(0), WORD(1), WORD(2), WORD(3)};
}
INLINE void store_zone_table(long* at, const zone_table a) {
  WORD(0) = (size_t)a.buckets, WORD(1) = a.first, WORD(2) = a.shift, WORD(3) = a.last;
}
