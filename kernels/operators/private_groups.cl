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

typedef struct {
  group_table table;  // the table has no slots until its first batch
  uint most_slots;
  uint groups;
  uint rows;  // the rows added since the table was last empty
  long rows_to_bypass;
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
  for (uint slot = 0; slot < own->table.slots;) {
    uint places[SINK_ROWS], count = 0;
    for (; slot < own->table.slots && count < SINK_ROWS; ++slot)
      count += own->table.first[places[count] = slot * shape.words] != 0;
    for (uint word = 0; word < shape.words; ++word) {
      global ulong* stored = own->table.first + word;
      ONE_BY_ONE for (size_t i = 0; i < count; ++i) {
        words[word * SINK_ROWS + i] = stored[places[i]];
        stored[places[i]] = 0;
      }
    }
    append_groups(list, shape, words, verdicts, count, output);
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

// Most words are zero in all of a batch's rows, such as high limbs and counts of nulls. The others
// go several at a time, since each waits for the last update of its group.
OUT_OF_LINE void update_groups(global ulong* first, const group_shape shape, const ulong* words,
                               const uint* places, const size_t count) {
  ushort nonzero[MAX_ROW_WORDS];
  uint sums = 0;
  for (uint word = shape.keys; word < shape.words; ++word) {
    const ulong* updates = words + word * SINK_ROWS;
    ulong bits = 0;
    IN_LANES for (size_t i = 0; i < count; ++i) bits |= updates[i];
    if (bits == 0) continue;
    if (word < shape.sums) {
      nonzero[sums++] = word;
      continue;
    }
    _Pragma("nounroll") for (size_t i = 0; i < count; ++i) first[places[i] + word] =
        combine_word(shape, word, first[places[i] + word], updates[i]);
  }
  ADD_SUMS(4)
  ADD_SUMS(2)
  ADD_SUMS(1)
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
  uint places[SINK_ROWS];
  IN_LANES for (size_t i = 0; i < count; ++i) places[i] =
      hash_of_keys(table, shape, words + i, SINK_ROWS);
  for (size_t i = 0; i < count && table.slots * shape.words > CACHED_WORDS; ++i) {
    global const ulong* home = slot_at(table, shape, places[i] & (table.slots - 1));
    PREFETCH(home);
    PREFETCH(home + shape.words - 1);
  }
  uint claimed = 0;
  for (size_t i = 0; i < count; ++i) {
    const uchar* verdict = rows->verdicts + from + i;
    global ulong* group =
        *verdict == DROP ? find_group(table, shape, places[i], words + i, SINK_ROWS, &claimed) : 0;
    places[i] = group == 0 ? 0 : group - table.first;
    if (group != 0) continue;
    if (*verdict == DROP) append_groups(list, shape, words + i, verdict, 1, output);
    // Zeros change no group.
    for (uint word = shape.keys; word < shape.words; ++word) words[word * SINK_ROWS + i] = 0;
  }
  update_groups(table.first, shape, words, places, count);
  own->rows += count;
  own->groups += claimed;
  if (own->groups > table.slots / 2) make_room_in_table(own, list, shape, words, output);
}
