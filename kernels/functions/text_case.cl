// lower() and upper(), with a map that src/pg/lower/functions/case_map.h describes.

#define CASE_UNSURE 0x80000000U

// The loop takes 32 bytes at once, so that a CPU can predict the loop's end.
INLINE bool text_is_ascii(const text a) {
  ulong seen = 0;
  for (uint group = 0; group < a.size; group += 32) {
#pragma unroll
    for (uint word = 0; word < 4; ++word) {
      const uint at = min(group + 8 * word, a.size - 1);
      seen |= first_bytes(stored_word(a.start, at), a.size - at);
    }
  }
  return (seen & HIGH_BITS) == 0;
}

// A view holds one change of case, so an earlier one must make no difference to the result.
OUT_OF_LINE bool needs_case_map(const text a, const bytes map, const uint flipped, bool* unsure) {
  bool needed = false;
  for (uint at = 0; at < a.size;) {
    uint again = at;
    const uint stored = utf8_next(a.start, &again);
    const uint seen = text_next(a, &at);
    const uint changed = seen ^ code_point_entry(map, seen);
    *unsure |= (changed & CASE_UNSURE) != 0 || changed != (stored ^ code_point_entry(map, stored));
    needed |= changed != flip_letter(stored, flipped);
  }
  return needed;
}

// The result carries the map only if flipping ASCII letters, which is much faster, will not do.
INLINE text text_map_case(const text a, const table map, bool* unsure) {
  const uint flipped = code_point_entry(map.start, 0);
  const bool is_simple = flipped != 0 && a.case_map == 0 && text_is_ascii(a);
  if (is_simple || !needs_case_map(a, map.start, flipped, unsure)) {
    return (text){a.start, a.size, flipped};
  }
  return (text){a.start, a.size, 0, map.start};
}

// Changes case as the C locale does, in any encoding: none uses an ASCII byte within another
// character.
INLINE text text_flip_case(const text a, const long flipped, bool* unsure) {
  *unsure |= a.case_map != 0;
  return (text){a.start, a.size, flipped};
}
