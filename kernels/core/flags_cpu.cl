// Lists the rows of a block that have a flag, which is the lowest bit of a byte for each.
//
// A loop could list rows as it tests them, but where it writes would then depend on every earlier
// test. Flags are written side by side, and read 64 at a time.

#define BLOCK_ROWS 1024
#define FLAG_GROUP 64
// If less than one row in so many has a flag, they are listed one by one.
#define FEW_FLAGS 32

#define DECLARE_FLAGS(name, most) uchar name[most + FLAG_GROUP] __attribute__((aligned(64)))

typedef struct {
  uchar flags[FLAG_GROUP];
} flag_group;

// This table has the positions of the set bits of each four-bit number, in 16 bits each.
constant ulong SET_BITS[16] = {
    0, 0,       1,       0x10000,     2,       0x20000,     0x20001,     0x200010000,
    3, 0x30000, 0x30001, 0x300010000, 0x30002, 0x300020000, 0x300020001, 0x3000200010000};
#define EACH_USHORT 0x0001000100010001UL

// Also pads the flags for list_flags. `seen` gets every bit that some byte has.
INLINE uint count_flags(uchar* flags, const uint count, ulong8* seen) {
  *(flag_group*)(flags + count) = (flag_group){{0}};
  *seen = 0;
  uint flagged = 0;
  for (uint group = 0; group < count; group += FLAG_GROUP) {
    const ulong8 words = *(const ulong8*)(flags + group);
    *seen |= words;
    flagged += popcount(low_bits(words));
  }
  return flagged;
}

// `listed` has room for four more than are flagged.
OUT_OF_LINE void list_flags(const uchar* flags, const uint count, const uint flagged,
                            ushort* restrict listed) {
  if (flagged == 0) return;
  ulong first = 0;
  for (uint group = 0; group < count; group += FLAG_GROUP) {
    ulong bits = low_bits(*(const ulong8*)(flags + group));
    if (FEW_FLAGS * flagged < count) {
      for (; bits != 0; bits &= bits - 1) *listed++ = group + popcount(~bits & (bits - 1));
      continue;
    }
#pragma unroll
    for (uint step = 0; step < FLAG_GROUP / 4; ++step, bits >>= 4, first += 4 * EACH_USHORT) {
      ((unaligned_word*)listed)->bits = first + SET_BITS[bits & 15];
      listed += popcount(bits & 15);
    }
  }
}

// Leaves the flagged ones of `count` positions.
OUT_OF_LINE void keep_flagged(const uchar* flags, const uint count, const uint flagged,
                              ushort* positions) {
  ushort listed[BLOCK_ROWS + 4];
  list_flags(flags, count, flagged, listed);
  ONE_BY_ONE for (size_t i = 0; i < flagged; ++i) positions[i] = positions[listed[i]];
}

// The next two functions return how many are flagged.
INLINE uint list_flagged(uchar* flags, const uint count, ushort* restrict listed) {
  ulong8 seen;
  const uint flagged = count_flags(flags, count, &seen);
  list_flags(flags, count, flagged, listed);
  return flagged;
}

INLINE uint narrow_list(uchar* flags, const uint count, ushort* positions) {
  ulong8 seen;
  const uint flagged = count_flags(flags, count, &seen);
  if (flagged != count) keep_flagged(flags, count, flagged, positions);
  return flagged;
}
