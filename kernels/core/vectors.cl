// What makes a CPU's loops run in vectors. Each has a plain form for other devices.

#if defined(__x86_64__) || defined(__aarch64__)
#define LOADS_UNALIGNED
// IN_LANES marks a loop of plain arithmetic. A compiler would choose fewer lanes, and make several
// copies of the loop.
#define IN_LANES _Pragma("clang loop vectorize_width(8) interleave_count(1)")
// A chain of floating-point operations waits for each in turn, unless many rows go side by side.
#define WIDELY _Pragma("clang loop vectorize_width(16) interleave_count(1)")
// ONE_BY_ONE marks a loop that reads at scattered places. A vector's gather is slower than as many
// loads.
#define ONE_BY_ONE _Pragma("clang loop vectorize(disable) unroll_count(4)")
// RARELY_REPEATED marks a loop that is not worth preparing for.
#define RARELY_REPEATED _Pragma("clang loop vectorize(disable) unroll(disable)")
// PoCL's prefetch() does nothing.
#define PREFETCH(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define IN_LANES
#define WIDELY
#define ONE_BY_ONE
#define RARELY_REPEATED
#define PREFETCH(pointer)
#endif

// A loop asks for the memory of the row that comes so many later.
#define PREFETCHED_ROWS 16U

#define EACH_BYTE 0x0101010101010101UL
#define HIGH_BITS 0x8080808080808080UL
// The top bit of each zero byte, and perhaps of later ones, in a word or a vector of words.
#define ZERO_BYTES(word) (((word)-EACH_BYTE) & ~(word)&HIGH_BITS)

typedef struct __attribute__((packed, may_alias)) {
  ulong bits;
} unaligned_word;

#ifdef __AVX2__
typedef char bytes32 __attribute__((vector_size(32)));
#define TOP_BITS(low, high) \
  upsample((uint)__builtin_ia32_pmovmskb256(high), (uint)__builtin_ia32_pmovmskb256(low))
#endif

// Returns the lowest bit of each of 64 bytes.
INLINE ulong low_bits(const ulong8 words) {
#ifdef __AVX2__
  return TOP_BITS((bytes32)(words.lo << 7), (bytes32)(words.hi << 7));
#else
  // The product gathers the bits in the highest byte.
  return as_ulong(convert_uchar8((words & EACH_BYTE) * 0x0102040810204080UL >> 56));
#endif
}

// Returns a bit for each of 64 bytes, which is set if it is zero. Without AVX2, so may the bit be
// of a 1 that follows a zero.
INLINE ulong zero_positions(const ulong8 words) {
#ifdef __AVX2__
  return TOP_BITS((bytes32)words.lo == 0, (bytes32)words.hi == 0);
#else
  return low_bits(ZERO_BYTES(words) >> 7);
#endif
}

// AVX2 has no such conversion. Each half is put into the mantissa of a power of two instead, and
// only the last addition rounds.
#if defined(__AVX2__) && !defined(__AVX512DQ__)
#define DOUBLE_OF_LONG(a)                                                            \
  (as_double((ulong)(a) >> 32 ^ 0x4530000080000000UL) - (0x1p84 + 0x1p63 + 0x1p52) + \
   as_double((a)&0xFFFFFFFFL | 0x4330000000000000L))
#else
#define DOUBLE_OF_LONG(a) ((double)(a))
#endif
