// Before a fused kernel on a CPU searches a block's texts for a pattern, a screen sets apart those
// that lack a string which every match has. That takes a few instructions for 64 bytes.
// text_screen_gpu.cl has the GPU's way.

// A screen's work for a text is its size over this number.
#define SCREENED_BYTES_PER_UNIT 16

// Returns null if the pattern has no value.
INLINE global const text_screen* screen_of(global const argument* pattern) {
  const table whole = table_argument(pattern);
  return pattern->null | pattern->unsure
             ? 0
             : (global const text_screen*)(whole.start + whole.size) - 1;
}

// Returns a zero for each byte that differs from `wanted` in `ignored` bits at most.
INLINE ulong8 unlike(const ulong8 words, const uchar wanted, const uchar ignored) {
  return (words ^ EACH_BYTE * wanted) & ~(EACH_BYTE * ignored);
}

INLINE ulong8 stored_window(const bytes start) {
  global const unaligned_word* at = (global const unaligned_word*)start;
  return (ulong8)(at[0].bits, at[1].bits, at[2].bits, at[3].bits, at[4].bits, at[5].bits,
                  at[6].bits, at[7].bits);
}

// Returns a bit for each of 64 bytes, which is set at least where the needle starts.
INLINE ulong needle_starts(const bytes start, const screen_needle needle) {
  ulong8 differences = 0;
#pragma unroll
  for (uint probe = 0; probe < NEEDLE_PROBES; ++probe) {
    differences |= unlike(stored_window(start + needle.places[probe]), needle.wanted[probe],
                          needle.ignored[probe]);
  }
  return zero_positions(differences);
}

// Flags the rows for which `starts_at`, a mask of `step` bytes from `at` on, has a bit within the
// text.
#define SCREEN_ROWS(starts_at, step, prefetch)                                               \
  for (size_t index = 0; index < count; ++index) {                                           \
    prefetch;                                                                                \
    const text_cell cell = text_entry(column, entries[missing->rows[index]]);                \
    ulong found = cell.null | cell.unsure;                                                   \
    size_t at = cell.value.start - first;                                                    \
    RARELY_REPEATED for (long left = (long)cell.value.size - needle.size + 1; left > 0;      \
                         left -= step, at += step) found |= (starts_at)                      \
                                                            << (64 - min(left, (long)step)); \
    passes[index] = found != 0;                                                              \
    size += cell.value.size;                                                                 \
  }

// Returns how many bytes the texts have.
INLINE size_t screen_by_needle(const screen_needle needle, const text_column column,
                               const long* restrict entries, missing_rows* restrict missing) {
  const size_t count = missing->count;
  DECLARE_FLAGS(passes, BLOCK_ROWS);
  size_t size = 0;
  const text last = text_entry(column, entries[missing->rows[count - 1]]).value;
  const bytes first = column.width != 0 ? column.characters
                                        : text_entry(column, entries[missing->rows[0]]).value.start;
  const long span = last.start + last.size - first;
  // Short texts that lie one after another are searched as one.
  if (column.width == 0 && span <= 64 * count) {
    ulong starts[BLOCK_ROWS + 1];
    for (long at = 0; at <= span - needle.size; at += 64) {
      PREFETCH(first + at + PREFETCHED_ROWS * CACHE_LINE);
      starts[at / 64] = needle_starts(first + at, needle);
    }
    SCREEN_ROWS(((const unaligned_word*)((const uchar*)starts + at / 8))->bits >> at % 8, 56, )
  } else {
    SCREEN_ROWS(needle_starts(first + at, needle), 64,
                prefetch_text(column, entries, missing, index))
  }
  missing->count = narrow_list(passes, count, missing->rows);
  return size;
}

OUT_OF_LINE void screen_missing(global const argument* pattern, const text_column column,
                                const long* restrict entries, missing_rows* restrict missing,
                                int* budget) {
  global const text_screen* screen = screen_of(pattern);
  if (screen == 0) return;
  for (uint index = 0; index < screen->needle_count && missing->count > 0 && *budget >= 0;
       ++index) {
    spend(budget, missing->count);
    spend(budget, screen_by_needle(screen->needles[index], column, entries, missing) /
                      SCREENED_BYTES_PER_UNIT);
  }
}
