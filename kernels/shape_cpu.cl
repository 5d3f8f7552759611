// The CPU shape: one work-item takes a task in blocks that stay in the first-level cache. Each
// stage is a loop over the rows that are still selected.

#define BLOCK_ROWS 1024
#define BLOCK_WORDS (BLOCK_ROWS / 32)

typedef struct {
  uchar verdicts[BLOCK_ROWS + 8] __attribute__((aligned(64)));  // of the selected rows
  ushort positions[BLOCK_ROWS + 8];                             // unused while `whole`
  uint rechecks[BLOCK_WORDS];
  uint first;
  uint count;
  bool whole;
} selection;

#define FOR_EACH_SELECTED(i, rows) for (size_t i = 0, count = rows.count; i < count; ++i)

// A chain of floating-point operations waits for each in turn, unless many rows go side by side.
#define WIDELY _Pragma("clang loop vectorize_width(16)")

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

// For coming back to these rows, with each one's next match in a join.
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

#define UNPACK(type)                                                                          \
  {                                                                                           \
    global const type* codes = (global const type*)column.codes + rows->first;                \
    if (rows->whole) {                                                                        \
      for (size_t i = 0; i < count; ++i) values[i] = column.base + codes[i];                  \
    } else {                                                                                  \
      for (size_t i = 0; i < count; ++i) values[i] = column.base + codes[rows->positions[i]]; \
    }                                                                                         \
  }

OUT_OF_LINE void unpack_integers(const integer_column column, const selection* rows,
                                 long* restrict values) {
  const size_t count = rows->count;
  switch (column.width) {
    case 1: UNPACK(uchar) break;
    case 2: UNPACK(ushort) break;
    case 4: UNPACK(uint) break;
    case 8: UNPACK(ulong) break;
    default:
      for (size_t i = 0; i < count; ++i) values[i] = column.base;
  }
}

// Keeps the selected rows whose verdict is KEEP, and notes those to be rechecked.
OUT_OF_LINE void narrow_selection(selection* rows) {
  const uint count = rows->count;
  for (uint i = 0; i < 8; ++i) rows->verdicts[count + i] = DROP;
  uint kept = 0;
  for (uint group = 0; group < count; group += 8) {
    const ulong eight = *(const ulong*)(rows->verdicts + group);
    if (eight == 0) continue;
    if ((eight & 0x0101010101010101UL * RECHECK) != 0) {
      for (uint i = group; i < group + 8; ++i) {
        const uint position = selected_position(rows, i);
        if (rows->verdicts[i] == RECHECK) rows->rechecks[position / 32] |= 1U << position % 32;
      }
    }
#pragma unroll
    for (uint i = 0; i < 8; ++i) {
      rows->positions[kept] = selected_position(rows, group + i);
      kept += (eight >> 8 * i) & KEEP;
    }
  }
  rows->count = kept;
  rows->whole &= kept == count;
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
