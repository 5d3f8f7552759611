// The CPU shape: one work-item takes a task in blocks that stay in the first-level cache. Each
// stage is a loop over the rows that are still selected.

#define BLOCK_ROWS 1024
#define BLOCK_WORDS (BLOCK_ROWS / 32)
#define CACHE_LINE 64
// A pass over a block takes about as long as this many of its rows do, however few it has.
#define OVERHEAD_ROWS 4

typedef struct {
  uchar verdicts[BLOCK_ROWS + 8] __attribute__((aligned(64)));  // one for each selected row
  ushort positions[BLOCK_ROWS + 8];  // the selected rows' positions; unused while `whole`
  uint rechecks[BLOCK_WORDS];
  uint first;
  uint count;
  bool whole;
} selection;

#define FOR_EACH_SELECTED(i, rows) for (size_t i = 0, count = rows.count; i < count; ++i)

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
// PoCL's prefetch() does nothing.
#define PREFETCH(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define IN_LANES
#define WIDELY
#define ONE_BY_ONE
#define PREFETCH(pointer)
#endif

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
  if (2 * rows->count < lines) return;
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

// A CPU fills a memo as it meets the dictionary's entries, and keeps integers there too. Those are
// scrambled, since the extremes that stand for null and unsure are common in keys and ranks.
#define NOT_COMPUTED (UNSURE_CELL + 1)
#define MEMO_MASK 0x2545F4914F6CDD1DL

INLINE long pack_integer(const long value, const bool null, const bool unsure) {
  return encode_cell(value ^ MEMO_MASK, null, unsure);
}

INLINE integer_cell unpack_integer(const long packed) {
  return (integer_cell){packed ^ MEMO_MASK, packed == NULL_CELL, packed == UNSURE_CELL};
}

OUT_OF_LINE void clear_memo(long* memo, const text_column column) {
  for (uint entry = 0; has_memo(column) && entry < column.entries; ++entry)
    memo[entry] = NOT_COMPUTED;
}

#define RECALL(type)                                                                           \
  global const type* codes = (global const type*)column.codes + rows->first;                   \
  if (rows->whole) {                                                                           \
    ONE_BY_ONE for (size_t i = 0; i < count; ++i) values[i] = memo[codes[i]];                  \
  } else {                                                                                     \
    ONE_BY_ONE for (size_t i = 0; i < count; ++i) values[i] = memo[codes[rows->positions[i]]]; \
  }

// Replaces each row's dictionary code with what the memo has, and says whether that is everything.
OUT_OF_LINE bool recall_memo(const long* restrict memo, const text_column column,
                             const selection* rows, long* restrict values) {
  const size_t count = rows->count;
  if (!has_memo(column)) return false;
  prefetch_next_block(column.codes, column.width, rows);
  if (column.width == 1) {
    RECALL(uchar)
  } else {
    RECALL(ushort)
  }
  ulong is_missing = 0;
  IN_LANES for (size_t i = 0; i < count; ++i) is_missing |= values[i] == NOT_COMPUTED;
  return !is_missing;
}

// Lists the entries that the selected rows lack, and returns how many. Without a memo, each row has
// one. The loop takes no branch on a row, which a large dictionary would make hard to predict.
OUT_OF_LINE size_t list_missing(long* restrict memo, const text_column column,
                                const selection* rows, uint* restrict missing) {
  size_t count = 0;
  for (size_t i = 0; i < rows->count; ++i) {
    const uint row = selected_row(rows, i);
    const uint entry = missing[count] = column.width == 0 ? row : dictionary_code(column, row);
    if (!has_memo(column)) {
      ++count;
      continue;
    }
    const bool is_missing = memo[entry] == NOT_COMPUTED;
    memo[entry] += is_missing;
    count += is_missing;
  }
  return count;
}

#define UNPACK_MEMO(memo, compute, column, rows, values)                                   \
  if (!recall_memo(memo, column, &rows, values)) {                                         \
    uint missing[BLOCK_ROWS];                                                              \
    for (size_t i = 0, count = list_missing(memo, column, &rows, missing); i < count; ++i) \
      *(has_memo(column) ? memo + missing[i] : values + i) =                               \
          compute(arguments, &budget, text_entry(column, missing[i]));                     \
    recall_memo(memo, column, &rows, values);                                              \
  }

#define FILTER_CODES(type)                                                                    \
  {                                                                                           \
    global const type* codes = (global const type*)column.codes + rows->first;                \
    const type first = low, spread = high - low, highest_sure = min(top + 1, (long)(type)-1); \
    prefetch_next_block(column.codes, column.width, rows);                                    \
    for (size_t i = 0; i < count; ++i) {                                                      \
      const uchar verdict =                                                                   \
          codes[i] > highest_sure ? RECHECK : ((type)(codes[i] - first) <= spread) & is_any;  \
      verdicts[i] = verdicts[i] == KEEP ? verdict : verdicts[i];                              \
    }                                                                                         \
  }

// One step of and_then for `within(column, argument)`, on a whole block. It compares the codes as
// they are stored, so a vector holds up to eight times as many.
OUT_OF_LINE void filter_by_range(const integer_column column, global const argument* slot,
                                 selection* rows) {
  const size_t count = rows->count;
  uchar* restrict verdicts = rows->verdicts;
  const long top = column.special - column.base - 1;
  const long low = max(sub_sat(slot->words[0], (long)column.base), 0L);
  const long high = min(sub_sat(slot->words[1], (long)column.base), top);
  const bool is_any = (low <= high) & !slot->null;
  switch (slot->unsure ? 0 : column.width) {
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

// This table has the positions of the set bits of each four-bit number, a byte for each position.
constant uint SET_BITS[16] = {0,      0,        0x01,     0x0100,    0x02,   0x0200,
                              0x0201, 0x020100, 0x03,     0x0300,    0x0301, 0x030100,
                              0x0302, 0x030200, 0x030201, 0x03020100};

// Keeps the selected rows whose verdict is KEEP, and notes those to be rechecked.
OUT_OF_LINE void narrow_selection(selection* rows) {
  const uint count = rows->count;
  for (uint i = 0; i < 8; ++i) rows->verdicts[count + i] = DROP;
  const bool is_whole = rows->whole;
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
    if (is_whole) {
      const uint bits = (eight & 0x0101010101010101UL) * 0x0102040810204080UL >> 56;
      const ulong offsets = SET_BITS[bits & 15] | (ulong)(SET_BITS[bits >> 4] + 0x04040404)
                                                      << 8 * popcount(bits & 15);
      vstore8(convert_ushort8(as_uchar8(offsets)) + (ushort)group, 0, rows->positions + kept);
      kept += popcount(bits);
      continue;
    }
#pragma unroll
    for (uint i = 0; i < 8; ++i) {
      rows->positions[kept] = rows->positions[group + i];
      kept += (eight >> 8 * i) & KEEP;
    }
  }
  rows->count = kept;
  rows->whole &= kept == count;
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
