// Hash tables of groups. A slot is a row of words: keys, then sums, then maxima. Zero is
// both "no key" and the start of every accumulator, so a cleared table is empty.
//
// These tables only make a launch's rows fewer. What they hold goes to the relation's list, as does
// a row that finds no slot, and merge_equal_groups has the last word on which keys are equal.

#define MAX_PROBES 32

// Where each kind of word ends.
typedef struct {
  uint keys;
  uint sums;
  uint words;
  ulong texts[2];  // a bit for each key word that is a long text's cell
} group_shape;

typedef struct {
  global ulong* first;
  uint slots;
  uint step;  // the distance from one word of a slot to the next
  bool shared;
} group_table;

// A GPU's work-items share several replicas of a table, to spread their atomic updates. These are
// interleaved, so that neighbouring work-items touch neighbouring words.
INLINE group_table open_replica(global ulong* tables, const uint slots, const uint replicas,
                                const uint replica) {
  return (group_table){tables + replica, slots, replicas, true};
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

INLINE void update_shared_word(const group_shape shape, const uint word, global ulong* stored,
                               const ulong update) {
  if (update == 0) return;
  if (word < shape.sums) {
    atom_add(stored, update);
  } else {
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
  return mix_key(mix_key(hash, word & -(ulong)max(table.slots, 1U)), 0) + word;
}

// A range of keys fills too many neighbouring slots to step through. So probing scatters, and still
// reaches every slot.
INLINE uint next_probe(const uint hash, const uint probe) {
  return probe * 0x9E3779B1U + ((uint)mix_key(0, hash) | 1);
}

// In the functions below, a row's words are `stride` apart.
INLINE uint hash_of_keys(const group_table table, const group_shape shape, const ulong* row,
                         const uint stride) {
  ulong hash = 0;
  FOR_EACH_WORD(word, 0, shape.keys - 1) hash = mix_key(hash, row[word * stride]);
  return finish_hash(table, hash, row[(shape.keys - 1) * stride]);
}

// Returns the slot of the row's group, or null if the table is too full. `claimed` counts the new
// groups of a table that is not shared.
INLINE global ulong* find_group(const group_table table, const group_shape shape, const uint hash,
                                const ulong* row, const uint stride, uint* claimed) {
  for (uint left = MAX_PROBES, probe = hash; left > 0; --left, probe = next_probe(hash, probe)) {
    global ulong* slot = slot_at(table, shape, probe & (table.slots - 1));
    if (!table.shared && *slot == 0) ++*claimed;
    bool is_own = true;
    FOR_EACH_WORD(word, 0, shape.keys)
    is_own = is_own && claim_word(table, slot + word * table.step, row[word * stride]);
    if (is_own) return slot;
  }
  return 0;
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
