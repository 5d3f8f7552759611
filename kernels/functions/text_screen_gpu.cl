// A GPU's work-items search their texts in step, so each waits for the longest. Before that, the
// work-group goes through all the texts' bytes as one run, and marks the spans in which a pattern's
// longest needle (text_screen.cl) may start. A text with no mark is tested as an empty one.

// The marks take the place of a memo that the column has too many entries for.
#define MARKED_SPANS (8 * MEMO_ENTRIES)
// A task screens a whole dictionary, which does not pay if it has few rows for that.
#define MOST_ENTRIES_PER_ROW 2

typedef struct {
  local const uint* spans;
  bytes first;  // null if the texts were not screened
  uint span_shift;
} text_marks;

// `spans` must be cleared, and a barrier must follow.
INLINE text_marks mark_needles(local uint* spans, global const argument* pattern,
                               const text_column column, const task work, const shortlist rows,
                               int* budget) {
  const uint begin = column.width == 0 ? work.begin : 0;
  const uint end = column.width == 0 ? work.end : column.entries;
  if (has_memo(column) || end - begin > MOST_ENTRIES_PER_ROW * rows.count ||
      screen_of(pattern) == 0 || screen_of(pattern)->needle_count == 0)
    return (text_marks){spans, 0, 0};
  const screen_needle needle = screen_of(pattern)->needles[0];
  const bytes first = text_entry(column, begin).value.start;
  const text last = text_entry(column, end - 1).value;
  const uint size = last.start + last.size - first;
  const uint span_shift = max(3U, 32 - clz(size / MARKED_SPANS));
  for (uint at = 8 * get_local_id(0); at + needle.size <= size; at += 8 * get_local_size(0)) {
    ulong differences = 0;
    FOR_EACH_WORD(probe, 0, NEEDLE_PROBES) {
      differences |=
          (stored_word(first + needle.places[probe], at) ^ EACH_BYTE * needle.wanted[probe]) &
          ~(EACH_BYTE * needle.ignored[probe]);
    }
    const uint span = at >> span_shift;
    if (ZERO_BYTES(differences) != 0) atomic_or(spans + span / 32, 1U << span % 32);
  }
  spend(budget, size / SCREENED_BYTES_PER_UNIT / get_local_size(0));
  return (text_marks){spans, first, span_shift};
}

INLINE text_cell screened(text_cell cell, const text_marks marks) {
  if (marks.first == 0 || cell.value.size == 0) return cell;
  const uint at = cell.value.start - marks.first;
  const uint low = at >> marks.span_shift, high = (at + cell.value.size - 1) >> marks.span_shift;
  uint found = 0;
  for (uint word = low / 32; word <= high / 32; ++word) {
    found |= marks.spans[word] & UINT_MAX << (word == low / 32 ? low % 32 : 0) &
             UINT_MAX >> (word == high / 32 ? 31 - high % 32 : 0);
  }
  if (found == 0) cell.value.size = 0;
  return cell;
}
