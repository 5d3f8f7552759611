// Hash tables of groups. A slot is a row of words: keys, then sums, then maxima. Zero is
// both "no key" and the start of every accumulator, so a cleared table is empty.
//
// A launch has several replicas of its table, which merge_groups then folds into the first. A CPU
// work-group has one to itself. A GPU's work-items share them, to spread their atomic updates.

#define MAX_PROBES 32
// A CPU core's own caches hold about this much of a table.
#define CACHED_WORDS 65536

// Where each kind of word ends.
typedef struct {
  uint keys;
  uint sums;
  uint words;
} group_shape;

typedef struct {
  global ulong* first;
  uint slots;
  uint step;  // from one word to the next
  bool shared;
} group_table;

// Shared replicas are interleaved, so that neighbouring work-items touch neighbouring words.
INLINE group_table open_replica(global ulong* groups, const uint slots, const uint replicas,
                                const uint replica, const uint words, const bool interleaved) {
  return (group_table){groups + (interleaved ? replica : (ulong)replica * slots * words), slots,
                       interleaved ? replicas : 1, interleaved};
}

INLINE global ulong* slot_at(const group_table table, const group_shape shape, const uint slot) {
  return table.first + (ulong)slot * shape.words * table.step;
}

INLINE ulong combine_word(const group_shape shape, const uint word, const ulong a, const ulong b) {
  return word < shape.sums ? a + b : a > b ? a : b;
}

// A key is claimed a word at a time. Whoever finds or writes all its words has the slot, so
// nobody waits for anybody, and no fence is needed.
#define CLAIM_ATOMICALLY(stored, wanted)                     \
  ulong found = PEEK_ULONG(stored);                          \
  if (found == 0) found = atom_cmpxchg(stored, 0UL, wanted); \
  return (found == 0) | (found == wanted)

#define RAISE_ATOMICALLY(stored, update)                          \
  for (ulong expected = PEEK_ULONG(stored); expected < update;) { \
    const ulong found = atom_cmpxchg(stored, expected, update);   \
    if (found == expected) break;                                 \
    expected = found;                                             \
  }

INLINE bool claim_word(const group_table table, global ulong* stored, const ulong wanted) {
  if (table.shared) {
    CLAIM_ATOMICALLY(stored, wanted);
  }
  if (*stored == wanted) return true;
  if (*stored != 0) return false;
  *stored = wanted;
  return true;
}

INLINE void update_word(const group_table table, const group_shape shape, const uint word,
                        global ulong* stored, const ulong update) {
  if (!table.shared) {
    *stored = combine_word(shape, word, *stored, update);
  } else if (update != 0 && word < shape.sums) {
    atom_add(stored, update);
  } else if (update != 0) {
    RAISE_ATOMICALLY(stored, update)
  }
}

INLINE ulong mix_key(const ulong hash, const ulong word) {
  const ulong product = (hash ^ word) * 0x9E3779B97F4A7C15UL;
  return product ^ product >> 32;
}

// The last key word's low bits are not mixed, so that a range of numbers, dates or foreign keys
// fills neighbouring slots and never collides.
INLINE uint finish_hash(const group_table table, const ulong hash, const ulong word) {
  return mix_key(mix_key(hash, word & -(ulong)table.slots), 0) + word;
}

// Such ranges are too long to step through. This scatters, and still reaches every slot.
INLINE uint next_probe(const uint hash, const uint probe) {
  return probe * 0x9E3779B1U + ((uint)mix_key(0, hash) | 1);
}

// In these, a row's words are `stride` apart.
INLINE uint hash_of_keys(const group_table table, const group_shape shape, const ulong* row,
                         const uint stride) {
  ulong hash = 0;
  FOR_EACH_WORD(word, 0, shape.keys - 1) hash = mix_key(hash, row[word * stride]);
  return finish_hash(table, hash, row[(shape.keys - 1) * stride]);
}

// Null if the table is too full.
INLINE global ulong* find_group(const group_table table, const group_shape shape, const uint hash,
                                const ulong* row, const uint stride) {
  for (uint left = MAX_PROBES, probe = hash; left > 0; --left, probe = next_probe(hash, probe)) {
    global ulong* slot = slot_at(table, shape, probe & (table.slots - 1));
    bool is_own = true;
    FOR_EACH_WORD(word, 0, shape.keys)
    is_own = is_own && claim_word(table, slot + word * table.step, row[word * stride]);
    if (is_own) return slot;
  }
  return 0;
}

INLINE void add_to_group(const group_table table, const group_shape shape, const uint hash,
                         const ulong* row, global output_header* output) {
  global ulong* slot = find_group(table, shape, hash, row, 1);
  if (slot == 0) {
    raise_flag(&output->overflow);
    return;
  }
  FOR_EACH_WORD(word, shape.keys, shape.words)
  update_word(table, shape, word, slot + word * table.step, row[word]);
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
  uchar nonzero[256];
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
INLINE void group_batch(const group_table table, const group_shape shape, ulong* words,
                        const selection* rows, const uint from, global output_header* output) {
  const size_t count = batch_size(rows, from);
  uint places[SINK_ROWS];
  IN_LANES for (size_t i = 0; i < count; ++i) places[i] =
      hash_of_keys(table, shape, words + i, SINK_ROWS);
  for (size_t i = 0; i < count && table.slots * shape.words > CACHED_WORDS; ++i) {
    global const ulong* home = slot_at(table, shape, places[i] & (table.slots - 1));
    PREFETCH(home);
    PREFETCH(home + shape.words - 1);
  }
  for (size_t i = 0; i < count; ++i) {
    const bool is_added = rows->verdicts[from + i] == DROP;
    global ulong* group = is_added ? find_group(table, shape, places[i], words + i, SINK_ROWS) : 0;
    places[i] = group == 0 ? 0 : group - table.first;
    if (group != 0) continue;
    if (is_added) raise_flag(&output->overflow);
    // Zeros change no group.
    for (uint word = shape.keys; word < shape.words; ++word) words[word * SINK_ROWS + i] = 0;
  }
  update_groups(table.first, shape, words, places, count);
}

// Without GROUP BY, a work-item keeps its totals to itself and adds them to the table once.
INLINE void total_row(const group_shape shape, ulong* totals, const ulong* row) {
  FOR_EACH_WORD(word, shape.keys, shape.words)
  totals[word] = combine_word(shape, word, totals[word], row[word]);
}

INLINE void total_batch(const group_shape shape, ulong* totals, const ulong* words,
                        const selection* rows, const uint from) {
  const size_t count = batch_size(rows, from);
  FOR_EACH_WORD(word, shape.keys, shape.words) {
    ulong total = 0;
    IN_LANES for (size_t i = 0; i < count; ++i) {
      const ulong kept = -(ulong)(rows->verdicts[from + i] == DROP);
      total = combine_word(shape, word, total, words[word * SINK_ROWS + i] & kept);
    }
    totals[word] = combine_word(shape, word, totals[word], total);
  }
}
