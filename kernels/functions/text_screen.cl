// Before a fused kernel on a CPU searches a block's texts for a pattern, a screen sets apart those
// that lack a string which every match has. That takes a few instructions for 64 bytes.

// A screen's work for a text is its size over this number.
#define SCREENED_BYTES_PER_UNIT 16

// Returns a zero for each byte that differs from `wanted` in `ignored` bits at most.
INLINE ulong8 unlike(const ulong8 words, const uchar wanted, const uchar ignored) {
  return (words ^ EACH_BYTE * wanted) & ~(EACH_BYTE * ignored);
}

INLINE ulong8 stored_window(const bytes start) {
  global const unaligned_word* at = (global const unaligned_word*)start;
  return (ulong8)(at[0].bits, at[1].bits, at[2].bits, at[3].bits, at[4].bits, at[5].bits,
                  at[6].bits, at[7].bits);
}

INLINE bool may_hold_needle(const text a, const screen_needle needle) {
  ulong found = 0;
  bytes start = a.start;
  for (long starts = (long)a.size - needle.size + 1; starts > 0; starts -= 64, start += 64) {
    ulong8 differences = 0;
#pragma unroll
    for (uint probe = 0; probe < NEEDLE_PROBES; ++probe) {
      differences |= unlike(stored_window(start + needle.places[probe]), needle.wanted[probe],
                            needle.ignored[probe]);
    }
    found |= zero_positions(differences) << (64 - min(starts, 64L));
  }
  return found != 0;
}

OUT_OF_LINE void screen_missing(global const argument* pattern, const text_column column,
                                const long* restrict entries, missing_rows* restrict missing,
                                int* budget) {
  if (pattern->null | pattern->unsure) return;
  const table whole = table_argument(pattern);
  global const text_screen* screen = (global const text_screen*)(whole.start + whole.size) - 1;
  for (uint index = 0; index < screen->needle_count && *budget >= 0; ++index) {
    const screen_needle needle = screen->needles[index];
    const size_t count = missing->passed;
    ushort failed[BLOCK_ROWS];
    size_t passed = 0, size = 0;
    for (size_t at = 0; at < count; ++at) {
      const ushort row = missing->rows[at];
      prefetch_text(column, entries, missing, at);
      const text_cell cell = text_entry(column, entries[row]);
      missing->rows[passed] = failed[at - passed] = row;
      passed += cell.null | cell.unsure | may_hold_needle(cell.value, needle);
      size += cell.value.size;
    }
    for (size_t at = passed; at < count; ++at) missing->rows[at] = failed[at - passed];
    missing->passed = passed;
    spend(budget, count + size / SCREENED_BYTES_PER_UNIT);
  }
}
