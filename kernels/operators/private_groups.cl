// A CPU work-group gathers rows in a table of its own, and empties that into the list whenever it
// is half full. The table starts small, and grows while a larger one may save more. If even the
// largest saves little, rows go past it for a while.

#define FIRST_SLOTS 512U
#define TABLE_GROWTH 8
// A table that has merged this many rows for each group is large enough, if a larger one is
// uncached.
#define GOOD_REDUCTION 3
// This many rows go past a table that saves little, for each row that has tried it.
#define BYPASS_FACTOR 16
// For up to this many groups, a pass in vectors for each is faster than one pass row by row.
#define FEW_GROUPS 4

typedef struct {
  group_table table;  // the table has no slots until its first batch
  uint most_slots;
  uint groups;
  uint rows;  // the rows added since the table was last empty
  long rows_to_bypass;
  bool is_growing;          // many rows of the last batch started a group
  uint places[FEW_GROUPS];  // where the first groups are
} private_table;

INLINE private_table open_private_table(global ulong* tables, const uint slots, const uint replica,
                                        const group_shape shape) {
  return (private_table){{tables + (ulong)replica * slots * shape.words, 0, 1, false}, slots};
}

OUT_OF_LINE void grow_table(private_table* own, const uint words) {
  const uint slots = min(own->most_slots, max(FIRST_SLOTS, TABLE_GROWTH * own->table.slots));
  global ulong* first = own->table.first;
  for (size_t at = own->table.slots * words, end = slots * words; at < end; ++at) first[at] = 0;
  own->table.slots = slots;
}

// `words` has room for a sink's batch.
OUT_OF_LINE void empty_table(private_table* own, const row_list list, const group_shape shape,
                             ulong* words, global output_header* output) {
  const uchar verdicts[SINK_ROWS] = {DROP};
  for (uint slot = 0; slot < own->table.slots; slot += BLOCK_ROWS) {
    global ulong* first = own->table.first + slot * shape.words;
    const uint slots = min(own->table.slots - slot, (uint)BLOCK_ROWS);
    DECLARE_FLAGS(is_taken, BLOCK_ROWS);
    ONE_BY_ONE for (size_t i = 0; i < slots; ++i) is_taken[i] = first[i * shape.words] != 0;
    ushort taken[BLOCK_ROWS + 4];
    const uint groups = list_flagged(is_taken, slots, taken);
    for (uint from = 0; from < groups; from += SINK_ROWS) {
      const uint count = min(groups - from, (uint)SINK_ROWS);
      for (uint word = 0; word < shape.words; ++word) {
        ONE_BY_ONE for (size_t i = 0; i < count; ++i) {
          global ulong* stored = first + taken[from + i] * shape.words + word;
          words[word * SINK_ROWS + i] = *stored;
          *stored = 0;
        }
      }
      append_groups(list, shape, words, verdicts, count, output);
    }
  }
  own->groups = own->rows = 0;
}

OUT_OF_LINE void make_room_in_table(private_table* own, const row_list list,
                                    const group_shape shape, ulong* words,
                                    global output_header* output) {
  const uint rows = own->rows, groups = own->groups;
  empty_table(own, list, shape, words, output);
  const bool stays_cached = TABLE_GROWTH * own->table.slots * shape.words <= CACHED_WORDS;
  if (!stays_cached && rows >= GOOD_REDUCTION * groups) return;
  if (own->table.slots < own->most_slots) {
    grow_table(own, shape.words);
  } else if (rows < groups + groups / 4) {
    own->rows_to_bypass = (long)BYPASS_FACTOR * rows;
  }
}

#define ADD_SUMS(width)                                                                    \
  for (; sums >= width; sums -= width) {                                                   \
    uint at[width];                                                                        \
    FOR_EACH_WORD(index, 0, width) at[index] = nonzero[sums - 1 - index];                  \
    _Pragma("nounroll") for (size_t i = 0; i < count; ++i) {                               \
      global ulong* group = first + places[i];                                             \
      FOR_EACH_WORD(index, 0, width) group[at[index]] += words[at[index] * SINK_ROWS + i]; \
    }                                                                                      \
  }

// Adds four words of a batch to one group. A word may be named more than once.
INLINE void add_to_group(global ulong* first, const uint place, const ulong* words, const uint4 at,
                         const uint* places, const size_t count) {
  const ulong *a = words + at.x * SINK_ROWS, *b = words + at.y * SINK_ROWS;
  const ulong *c = words + at.z * SINK_ROWS, *d = words + at.w * SINK_ROWS;
  ulong x = 0, y = 0, z = 0, w = 0;
  IN_LANES for (size_t i = 0; i < count; ++i) {
    const ulong own = -(ulong)(places[i] == place);
    x += a[i] & own, y += b[i] & own, z += c[i] & own, w += d[i] & own;
  }
  global ulong* group = first + place;
  x += group[at.x], y += group[at.y], z += group[at.z], w += group[at.w];
  group[at.x] = x, group[at.y] = y, group[at.z] = z, group[at.w] = w;
}

// Most words are zero in all of a batch's rows, such as high limbs and counts of nulls. The others
// go several at a time, since each waits for the last update of its group.
OUT_OF_LINE void update_groups(const private_table* own, const group_shape shape,
                               const ulong* words, const uint* places, const size_t count) {
  global ulong* first = own->table.first;
  ushort nonzero[MAX_ROW_WORDS];
  uint sums = 0;
  for (uint word = shape.keys; word < shape.words; ++word) {
    const ulong* updates = words + word * SINK_ROWS;
    ulong bits = updates[0];
    if (bits == 0) {
      IN_LANES for (size_t i = 0; i < count; ++i) bits |= updates[i];
    }
    if (bits == 0) continue;
    if (word < shape.sums) {
      nonzero[sums++] = word;
      continue;
    }
    _Pragma("nounroll") for (size_t i = 0; i < count; ++i) first[places[i] + word] =
        combine_word(shape, word, first[places[i] + word], updates[i]);
  }
  for (; own->groups <= FEW_GROUPS && sums > 0; sums = sub_sat(sums, 4U)) {
    const uint4 from = sub_sat((uint4)sums, (uint4)(1, 2, 3, 4));
    const uint4 at = (uint4)(nonzero[from.x], nonzero[from.y], nonzero[from.z], nonzero[from.w]);
    _Pragma("nounroll") for (uint group = 0; group < own->groups; ++group)
        add_to_group(first, own->places[group], words, at, places, count);
  }
  ADD_SUMS(4)
  ADD_SUMS(2)
  ADD_SUMS(1)
}

// Lists the rows whose group is not in its home slot, and returns how many. Most rows are spared
// the search, with its branches, unless the table is growing.
INLINE size_t list_strays(const private_table* own, const group_shape shape, const ulong* words,
                          const uchar* verdicts, const uint* homes, const size_t count,
                          ushort* restrict strays) {
  if (own->is_growing) {
    IN_LANES for (size_t i = 0; i < count; ++i) strays[i] = i;
    return count;
  }
  global const ulong* first = own->table.first;
  DECLARE_FLAGS(is_stray, SINK_ROWS);
  _Pragma("clang loop vectorize(disable) unroll_count(2)") for (size_t i = 0; i < count; ++i) {
    global const ulong* home = first + homes[i];
    ulong difference = verdicts[i];
    FOR_EACH_WORD(word, 0, shape.keys) difference |= home[word] ^ words[word * SINK_ROWS + i];
    is_stray[i] = difference != 0;
  }
  return list_flagged(is_stray, count, strays);
}

// A sink's verdict on a row is DROP if the row is to be added, and RECHECK if not.
INLINE void group_batch(private_table* own, const row_list list, const group_shape shape,
                        ulong* words, const selection* rows, const uint from,
                        global output_header* output) {
  const size_t count = batch_size(rows, from);
  if (own->rows_to_bypass > 0) {
    own->rows_to_bypass -= count;
    append_groups(list, shape, words, rows->verdicts + from, count, output);
    return;
  }
  if (own->table.slots == 0) grow_table(own, shape.words);
  const group_table table = {own->table.first, own->table.slots, 1, false};
  uint hashes[SINK_ROWS], places[SINK_ROWS];
  IN_LANES for (size_t i = 0; i < count; ++i) {
    hashes[i] = hash_of_keys(table, shape, words + i, SINK_ROWS);
    places[i] = (hashes[i] & (table.slots - 1)) * shape.words;
  }
  for (size_t i = 0; i < count && table.slots * shape.words > CACHED_WORDS; ++i) {
    PREFETCH(table.first + places[i]);
    PREFETCH(table.first + places[i] + shape.words - 1);
  }
  ushort strays[SINK_ROWS + 4];
  const uchar* verdicts = rows->verdicts + from;
  uint groups = own->groups;
  for (size_t at = 0, end = list_strays(own, shape, words, verdicts, places, count, strays);
       at < end; ++at) {
    const size_t i = strays[at];
    const uint earlier = groups;
    global ulong* group = verdicts[i] == DROP
                              ? find_group(table, shape, hashes[i], words + i, SINK_ROWS, &groups)
                              : 0;
    places[i] = group == 0 ? 0 : group - table.first;
    if (earlier < FEW_GROUPS) own->places[earlier] = places[i];
    if (group != 0) continue;
    if (verdicts[i] == DROP) append_groups(list, shape, words + i, verdicts + i, 1, output);
    // Zeros change no group.
    for (uint word = shape.keys; word < shape.words; ++word) words[word * SINK_ROWS + i] = 0;
  }
  own->is_growing = 8 * (groups - own->groups) > count;
  own->groups = groups;
  own->rows += count;
  update_groups(own, shape, words, places, count);
  if (own->groups > table.slots / 2) make_room_in_table(own, list, shape, words, output);
}
