// The CPU shape: one work-item takes a task in blocks that stay in the first-level cache. Each
// stage is a loop over the rows that are still selected.

#define BLOCK_WORDS (BLOCK_ROWS / 32)
#define CACHE_LINE 64
// A pass over a block takes about as long as this many of its rows do, however few it has.
#define OVERHEAD_ROWS 4

typedef struct {
  DECLARE_FLAGS(verdicts, BLOCK_ROWS);  // one for each selected row
  ushort positions[BLOCK_ROWS + 8];     // the selected rows' positions; unused while `whole`
  uint rechecks[BLOCK_WORDS];
  uint first;
  uint count;
  bool whole;
} selection;

#define FOR_EACH_SELECTED(i, rows) for (size_t i = 0, count = rows.count; i < count; ++i)

INLINE void select_block(selection* rows, const uint first, const uint end) {
  rows->first = first;
  rows->count = min(end - first, (uint)BLOCK_ROWS);
  rows->whole = true;
  for (uint word = 0; word < BLOCK_WORDS; ++word) rows->rechecks[word] = 0;
}

// A sink makes its words for this many rows at a time, as an array for each word.
#define SINK_ROWS 128
#define FOR_EACH_SINK_BATCH(from, rows) for (uint from = 0; from < rows.count; from += SINK_ROWS)
#define FOR_EACH_IN_BATCH(i, from, rows) \
  for (size_t i = from, end = from + batch_size(&rows, from); i < end; ++i)

INLINE uint batch_size(const selection* rows, const uint from) {
  return min(rows->count - from, (uint)SINK_ROWS);
}

// Copies a selection, so that a join can come back to its rows with each one's next match.
OUT_OF_LINE void copy_selected(const selection* from, selection* to) {
  to->count = from->count;
  to->whole = from->whole;
  for (uint i = 0; i < from->count; ++i) to->positions[i] = from->positions[i];
}

INLINE uint selected_position(const selection* rows, const size_t i) {
  return rows->whole ? i : rows->positions[i];
}

INLINE uint selected_row(const selection* rows, const size_t i) {
  return rows->first + selected_position(rows, i);
}

// A processor does not see that scattered reads go on through a column. If they touch most of this
// block's cache lines, they will of the next block's.
INLINE void prefetch_next_block(const bytes codes, const uint width, const selection* rows) {
  const uint lines = width * BLOCK_ROWS / CACHE_LINE;
  if (rows->whole || 2 * rows->count < lines) return;
  const bytes next = codes + (ulong)(rows->first + BLOCK_ROWS) * width;
  for (uint line = 0; line < lines; ++line) PREFETCH(next + line * CACHE_LINE);
}

#define UNPACK(type)                                                                  \
  {                                                                                   \
    global const type* codes = (global const type*)column.codes + rows->first;        \
    if (rows->whole) {                                                                \
      IN_LANES for (size_t i = 0; i < count; ++i) values[i] = column.base + codes[i]; \
    } else {                                                                          \
      ONE_BY_ONE for (size_t i = 0; i < count; ++i) values[i] =                       \
          column.base + codes[rows->positions[i]];                                    \
    }                                                                                 \
  }

OUT_OF_LINE void unpack_integers(const integer_column column, const selection* rows,
                                 long* restrict values) {
  const size_t count = rows->count;
  prefetch_next_block(column.codes, column.width, rows);
  switch (column.width) {
    case 1: UNPACK(uchar) break;
    case 2: UNPACK(ushort) break;
    case 4: UNPACK(uint) break;
    case 8: UNPACK(ulong) break;
    default:
      for (size_t i = 0; i < count; ++i) values[i] = column.base;
  }
}

// PoCL's vstore16 writes a byte at a time.
typedef struct __attribute__((packed)) {
  char16 lanes;
} verdict_vector;

// A compiler would widen the codes of a plain loop. The last vector may repeat some rows.
#define FILTER_CODES(type)                                                                \
  for (size_t next = 0; next < count; next += 16) {                                       \
    const size_t i = min(next, count - 16);                                               \
    const type##16 codes = vload16(0, (global const type*)column.codes + first + i);      \
    const char16 is_inside = convert_char16(codes - (type)low <= (type)(high - low));     \
    const char16 is_unsure = convert_char16(codes == (type)(top + 2));                    \
    const char16 verdict =                                                                \
        is_inside & if_inside | is_unsure & (char)(top + 2 <= (type)-1 ? RECHECK : DROP); \
    const char16 earlier = ((verdict_vector*)(verdicts + i))->lanes;                      \
    ((verdict_vector*)(verdicts + i))->lanes = earlier == (char)KEEP ? verdict : earlier; \
  }

// One step of and_then for `within(column, argument)`, on a whole block. It compares the codes as
// they are stored, so a vector holds up to eight times as many.
OUT_OF_LINE void filter_by_range(const integer_column column, global const argument* slot,
                                 selection* rows) {
  const size_t count = rows->count, first = rows->first;
  uchar* restrict verdicts = rows->verdicts;
  const long top = column.special - column.base - 1;
  const long low = max(sub_sat(slot->words[0], (long)column.base), 0L);
  const long high = min(sub_sat(slot->words[1], (long)column.base), top);
  const char if_inside = (low <= high) & !slot->null ? KEEP : DROP;
  switch (slot->unsure || count < 16 ? 0 : column.width) {
    case 1: FILTER_CODES(uchar) break;
    case 2: FILTER_CODES(ushort) break;
    case 4: FILTER_CODES(uint) break;
    default: {
      long values[BLOCK_ROWS];
      unpack_integers(column, rows, values);
      const argument range = *slot;
      IN_LANES for (size_t i = 0; i < count; ++i) {
        const integer_cell cell = integer_cell_of(column, values[i]);
        const bool is_inside = (cell.value >= range.words[0]) & (cell.value <= range.words[1]) &
                               !cell.null & !range.null;
        verdicts[i] = verdicts[i] != KEEP          ? verdicts[i]
                      : cell.unsure | range.unsure ? RECHECK
                                                   : is_inside;
      }
    }
  }
}

OUT_OF_LINE void note_rechecks(selection* rows) {
  _Pragma("nounroll") for (uint i = 0; i < rows->count; ++i) {
    const uint position = selected_position(rows, i);
    if (rows->verdicts[i] == RECHECK) rows->rechecks[position / 32] |= 1U << position % 32;
  }
}

// Keeps the selected rows whose verdict is KEEP, and notes those to be rechecked.
OUT_OF_LINE void narrow_selection(selection* rows) {
  const uint count = rows->count;
  ulong8 seen;
  const uint kept = count_flags(rows->verdicts, count, &seen);
  if (low_bits(seen / RECHECK) != 0) note_rechecks(rows);
  if (kept == count) return;
  if (rows->whole) {
    list_flags(rows->verdicts, count, kept, rows->positions);
  } else {
    keep_flagged(rows->verdicts, count, kept, rows->positions);
  }
  rows->count = kept;
  rows->whole = false;
}

// Returns how many rows a sink has taken, since it gives those the verdict DROP.
OUT_OF_LINE uint count_dropped(const selection* rows) {
  uint count = 0;
  for (size_t i = 0; i < rows->count; ++i) count += rows->verdicts[i] == DROP;
  return count;
}

OUT_OF_LINE void emit_block_matches(const selection* rows, const task work,
                                    global output_header* output) {
  uint kept[BLOCK_WORDS] = {0};
  for (uint i = 0; i < rows->count; ++i) {
    const uint position = selected_position(rows, i);
    kept[position / 32] |= 1U << position % 32;
  }
  uint entries = 0;
  for (uint word = 0; word < BLOCK_WORDS; ++word)
    entries += (kept[word] | rows->rechecks[word]) != 0;
  if (entries == 0) return;
  global uint4* entry = reserve_matches(output, entries);
  for (uint word = 0; word < BLOCK_WORDS; ++word) {
    if ((kept[word] | rows->rechecks[word]) == 0) continue;
    *entry++ = match_entry(work, rows->first + 32 * word, kept[word], rows->rechecks[word]);
  }
}
