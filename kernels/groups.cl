// Hash tables of groups. A slot is a row of words: keys, then sums, maxima and float sums. Zero is
// both "no key" and the start of every accumulator, so a cleared table is empty.
//
// A launch has several replicas of its table, which merge_groups then folds into the first. A CPU
// work-group has one to itself. A GPU's work-items share them, to spread their atomic updates.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define MAX_PROBES 32
#define FOR_EACH_WORD(word, begin, end) \
  _Pragma("unroll") for (uint word = (begin); word < (end); ++word)

// Where each kind of word ends.
typedef struct {
  uint keys;
  uint sums;
  uint maxima;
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
  if (word < shape.sums) return a + b;
  return word < shape.maxima ? (a > b ? a : b) : as_ulong(as_double(a) + as_double(b));
}

// A key is claimed a word at a time. Whoever finds or writes all its words has the slot, so
// nobody waits for anybody, and no fence is needed.
INLINE bool claim_word(const group_table table, global ulong* stored, const ulong wanted) {
  const ulong found = *stored;
  if (found != 0) return found == wanted;
  if (!table.shared) {
    *stored = wanted;
    return true;
  }
  const ulong before = atom_cmpxchg(stored, 0UL, wanted);
  return (before == 0) | (before == wanted);
}

INLINE void update_word(const group_table table, const group_shape shape, const uint word,
                        global ulong* stored, const ulong update) {
  if (!table.shared) {
    *stored = combine_word(shape, word, *stored, update);
  } else if (update != 0 && word < shape.sums) {
    atom_add(stored, update);
  } else if (update != 0) {
    for (ulong expected = *stored;;) {
      const ulong combined = combine_word(shape, word, expected, update);
      if (word < shape.maxima && combined == expected) break;
      const ulong found = atom_cmpxchg(stored, expected, combined);
      if (found == expected) break;
      expected = found;
    }
  }
}

INLINE ulong mix_key(const ulong hash, const ulong word) {
  const ulong product = (hash ^ word) * 0x9E3779B97F4A7C15UL;
  return product ^ product >> 32;
}

// Returns false if the table has no room for the group.
INLINE bool add_to_group(const group_table table, const group_shape shape, const ulong* row) {
  ulong hash = 0;
  FOR_EACH_WORD(word, 0, shape.keys) hash = mix_key(hash, row[word]);
  hash = mix_key(hash, 0);
  for (uint probe = 0; probe < MAX_PROBES; ++probe) {
    global ulong* slot = slot_at(table, shape, (hash + probe) & (table.slots - 1));
    bool is_own = true;
    FOR_EACH_WORD(word, 0, shape.keys)
    is_own = is_own && claim_word(table, slot + word * table.step, row[word]);
    if (!is_own) continue;
    FOR_EACH_WORD(word, shape.keys, shape.words)
    update_word(table, shape, word, slot + word * table.step, row[word]);
    return true;
  }
  return false;
}

// These two take the verdict and words of a row from the sink, and return what is left of the row
// for the host: nothing, or a recheck.
INLINE uchar group_row(const group_table table, const group_shape shape, global uint* output,
                       const ulong* row, const uchar verdict) {
  if (verdict != KEEP) return verdict;
  if (add_to_group(table, shape, row)) return DROP;
  if (output[OUTPUT_OVERFLOW] == 0) atomic_or(output + OUTPUT_OVERFLOW, 1);
  return RECHECK;
}

// Without GROUP BY, a work-item keeps its totals in registers and adds them to the table once.
INLINE uchar total_row(const group_shape shape, ulong* totals, const ulong* row,
                       const uchar verdict) {
  FOR_EACH_WORD(word, shape.keys, shape.words) {
    totals[word] = combine_word(shape, word, totals[word], verdict == KEEP ? row[word] : 0);
  }
  return verdict & RECHECK;
}

// What a sink makes its words with.

INLINE long group_key(const long word, bool* unsure) {
  *unsure |= word == KEY_MASK;
  return word ^ KEY_MASK;
}

// A sum is kept in limbs of 32 bits, which 2^31 rows cannot overflow and which need no carry.
INLINE long low_limb(const long a) { return a & UINT_MAX; }
INLINE long high_limb(const long a) { return a >> 32; }

INLINE long limb_of(const u128 magnitude, const long index, bool* unsure) {
  *unsure |= magnitude.high > UINT_MAX;
  return (index == 2 ? magnitude.high : magnitude.low >> 32 * index) & UINT_MAX;
}

INLINE long numeric_limb(const numeric a, const long index, bool* unsure) {
  const long limb = limb_of(a.magnitude, index, unsure);
  return a.negative ? -limb : limb;
}

INLINE long square_limb(const long a, const long index, bool* unsure) {
  return limb_of((u128){wrapping_multiply(a, a), mul_hi(a, a)}, index, unsure);
}

// No sum of these overflows, and none is -0.
INLINE long summand(const double a, const double limit, bool* unsure) {
  *unsure |= !(fabs(a) < limit) | (as_long(a) == LONG_MIN);
  return as_long(a);
}

INLINE long float8_summand(const double a, bool* unsure) { return summand(a, 1e140, unsure); }
INLINE long float4_summand(const double a, bool* unsure) { return summand(a, 1e26, unsure); }

// Unsigned, so that zero is below every candidate. A minimum is the maximum of complements.
INLINE long maximum_candidate(const long a) { return a ^ LONG_MIN; }
INLINE long minimum_candidate(const long a) { return a ^ LONG_MAX; }

// Exact representations. Equal values that differ here, such as 0 and -0 or 1.0 and 1.00, make
// separate groups, which PostgreSQL's final step then joins.
INLINE long float_word(const double a) { return a != a ? LONG_MAX : flip_negative(as_long(a)); }
INLINE long uuid_word(const uuid a, const long index) { return index == 0 ? a.high : a.low; }

INLINE long numeric_word(const numeric a, const long index) {
  return index == 0   ? a.scale
         : index == 1 ? a.negative
         : index == 2 ? a.magnitude.low
                      : a.magnitude.high;
}

// No text has a zero byte, so padding with zeros keeps its length.
INLINE long text_key_word(const text a, const long index, const long words, bool* unsure) {
  *unsure |= (a.size > 8 * words) | (a.case_map != 0);
  return a.size > 8 * index ? first_bytes(text_word(a, 8 * index), a.size - 8 * index) : 0;
}
