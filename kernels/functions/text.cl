// Reading and comparing text. A text without a case map is read eight bytes at a time, in any
// encoding. One with a map is UTF-8, and is read by characters, since their sizes may change.

#define ASCII_CASE_BIT 0x20

// Reads a CodePointTable.
INLINE uint code_point_entry(const bytes code_point_table, const uint code_point) {
  global const uint* words = (global const uint*)code_point_table;
  return words[words[1 + min(code_point >> 8, words[0])] + (code_point & 0xFF)];
}

// The stored UTF-8 character at byte `*at`, which moves past it.
INLINE uint utf8_next(const bytes start, uint* at) {
  const bytes next = start + *at;
  const uint lead = next[0];
  if (lead < 0x80) {
    *at += 1;
    return lead;
  }
  const uint size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  const uint bits =
      (lead & 0x7F >> size) << 18 | (next[1] & 0x3F) << 12 | (next[2] & 0x3F) << 6 | next[3] & 0x3F;
  *at += size;
  return bits >> 6 * (4 - size);
}

INLINE uint utf8_size(const uint code_point) {
  return 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

INLINE uint flip_letter(const uint character, const uint flipped) {
  return (flipped != 0) & (character - flipped < 26) ? character ^ ASCII_CASE_BIT : character;
}

// Returns the code point at byte `*at` of a UTF-8 text, and moves `*at` on. The text ends at
// `a.size`.
INLINE uint text_next(const text a, uint* at) {
  const uint stored = utf8_next(a.start, at);
  if (a.case_map != 0) return stored ^ code_point_entry(a.case_map, stored);
  return flip_letter(stored, a.flipped);
}

// Eight stored bytes, the first one lowest. A GPU would split an unaligned load into eight.
INLINE ulong stored_word(const bytes start, const uint at) {
#ifdef LOADS_UNALIGNED
  return ((global const unaligned_word*)(start + at))->bits;
#else
  const uint skew = ((size_t)start + at) % 8;
  global const ulong* words = (global const ulong*)(start + at - skew);
  return words[0] >> 8 * skew | words[1] << 1 << (63 - 8 * skew);
#endif
}

// Eight bytes of a text that has no case map. Those past its end are arbitrary.
INLINE ulong text_word(const text a, const uint at) {
  const ulong word = stored_word(a.start, at);
  if (a.flipped == 0) return word;
  const ulong from_first = (word & ~HIGH_BITS) + EACH_BYTE * (0x80 - a.flipped);
  const ulong past_last = from_first - EACH_BYTE * 26;
  return word ^ (from_first & ~past_last & ~word & HIGH_BITS) >> 2;
}

// Clears all but the first `count` bytes, of which there is at least one.
INLINE ulong first_bytes(const ulong word, const uint count) {
  return word & ULONG_MAX >> (64 - 8 * min(count, 8U));
}

// The position of the first byte that is not zero.
INLINE uint first_set_byte(const ulong word) { return popcount(~word & (word - 1)) / 8; }

INLINE text text_slice(const text a, const uint begin, const uint end) {
  return (text){a.start + begin, end - begin, a.flipped, a.case_map};
}

INLINE bool either_is_mapped(const text a, const text b) {
  return (a.case_map != 0) | (b.case_map != 0);
}

// UTF-8 sorts by bytes as it does by code points.
OUT_OF_LINE int compare_characters(const text a, const text b) {
  uint in_a = 0, in_b = 0;
  while (in_a < a.size && in_b < b.size) {
    const int order = (int)text_next(a, &in_a) - (int)text_next(b, &in_b);
    if (order != 0) return order;
  }
  return (in_a < a.size) - (in_b < b.size);
}

// Compares the first `size` bytes of two texts that have no case map.
INLINE int compare_bytes(const text a, const text b, const uint size) {
  for (uint at = 0; at < size; at += 8) {
    const ulong left = text_word(a, at), right = text_word(b, at);
    const ulong difference = first_bytes(left ^ right, size - at);
    if (difference == 0) continue;
    const uint shift = 8 * first_set_byte(difference);
    return (uchar)(left >> shift) < (uchar)(right >> shift) ? -1 : 1;
  }
  return 0;
}

// Returns a negative number, zero or a positive number, in the order of memcmp with the shorter
// text first.
INLINE long text_compare(const text a, const text b) {
  if (either_is_mapped(a, b)) return compare_characters(a, b);
  const int order = compare_bytes(a, b, min(a.size, b.size));
  return order != 0 ? order : (long)a.size - b.size;
}

INLINE bool text_equal(const text a, const text b) {
  if (either_is_mapped(a, b)) return compare_characters(a, b) == 0;
  return a.size == b.size && compare_bytes(a, b, a.size) == 0;
}

// No case map changes a space or makes one.
INLINE text text_trim_end(const text a) {
  uint end = a.size;
  while (end > 0 && a.start[end - 1] == ' ') --end;
  return text_slice(a, 0, end);
}
