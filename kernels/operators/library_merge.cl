// Makes one row of the rows of a list that have equal keys. The first to claim its keys in an index
// stays where it is, and the others are added to it.

// Half the slots stay empty, so only keys that were chosen to collide need more.
#define MAX_INDEX_PROBES 4096
#define MAX_MERGE_BATCH 32

typedef struct {
  global ulong* rows;
  bytes heap;
  group_shape shape;
  // The next three members are sets of text cells, as in TextContests.
  ulong2 contests;
  ulong2 minima;
  ulong2 collated;
} group_list;

#define HAS_WORD(set, word) IS_IN_SET(set.x, set.y, word)

INLINE bool is_long_key(const group_list list, const uint word, const ulong cell) {
  return IS_IN_SET(list.shape.texts[0], list.shape.texts[1], word) && cell != NULL_CELL;
}

INLINE ulong folded_product(const ulong a, const ulong b) { return a * b ^ mul_hi(a, b); }

// The loop takes 32 bytes at once, so that a CPU can predict the loop's end.
INLINE ulong mix_text(ulong hash, const ulong seed, const text a) {
  for (uint at = 0; at < a.size; at += 32) {
    ulong words[4];
    FOR_EACH_WORD(index, 0, 4) {
      const uint size = sub_sat(a.size, at + 8 * index);
      words[index] = first_bytes(text_word(a, at + 8 * index), max(size, 1U)) & -(ulong)(size != 0);
    }
    hash = folded_product(words[0] ^ seed, words[1] ^ hash) +
           folded_product(words[2] ^ ~seed, words[3] ^ rotate(hash, 32UL));
  }
  return hash;
}

INLINE ulong hash_of_group(const group_list list, global const ulong* row, const ulong seed) {
  ulong hash = seed;
  for (uint word = 0; word < list.shape.keys; ++word) {
    if (HAS_WORD(list.contests, word)) continue;
    hash = is_long_key(list, word, row[word])
               ? mix_text(hash, seed, text_in_heap(list.heap, row[word]))
               : mix_key(hash, row[word]);
  }
  return mix_key(hash, 0);
}

INLINE bool have_equal_keys(const group_list list, global const ulong* a, global const ulong* b) {
  for (uint word = 0; word < list.shape.keys; ++word) {
    if (HAS_WORD(list.contests, word) || a[word] == b[word]) continue;
    if (!is_long_key(list, word, a[word]) || b[word] == NULL_CELL ||
        !text_equal(text_in_heap(list.heap, a[word]), text_in_heap(list.heap, b[word])))
      return false;
  }
  return true;
}

// Returns false if only the host can tell whether the candidate beats the winner so far.
INLINE bool enter_contest(const group_list list, const uint word, global ulong* winner,
                          const ulong candidate) {
  if (candidate == NULL_CELL) return true;
  const text own = text_in_heap(list.heap, candidate);
  for (ulong expected = PEEK_ULONG(winner);;) {
    if (expected != NULL_CELL) {
      const text other = text_in_heap(list.heap, expected);
      const long order = HAS_WORD(list.collated, word)
                             ? text_compare(primary_weights(own), primary_weights(other))
                             : text_compare(own, other);
      if (order == 0) return text_equal(own, other);
      if ((order < 0) != HAS_WORD(list.minima, word)) return true;
    }
    const ulong found = atom_cmpxchg(winner, expected, candidate);
    if (found == expected) return true;
    expected = found;
  }
}

INLINE row_fate absorb_group(const group_list list, global ulong* group, global const ulong* row) {
  bool is_decided = true;
  for (uint word = 0; (list.contests.x | list.contests.y) != 0 && word < list.shape.keys; ++word) {
    if (HAS_WORD(list.contests, word))
      is_decided &= enter_contest(list, word, group + word, row[word]);
  }
  for (uint word = list.shape.keys; is_decided && word < list.shape.words; ++word)
    update_shared_word(list.shape, word, group + word, row[word]);
  return is_decided ? ROW_IS_ABSORBED : ROW_TIES;
}

// An entry of the index is a row's number, with bits of its hash above those that any number needs.
INLINE row_fate index_group(const group_list list, global uint* index, const uint slots,
                            const uint number_bits, const uint number, const ulong hash,
                            global output_header* output) {
  const uint entry = (uint)hash & ~number_bits | number;
  global const ulong* row = list.rows + (ulong)number * list.shape.words;
  uint slot = mul_hi((uint)(hash >> 32), slots);
  for (uint left = MAX_INDEX_PROBES; left > 0; --left, slot = slot + 1 == slots ? 0 : slot + 1) {
    uint found = PEEK_UINT(index + slot);
    if (found == 0) found = atomic_cmpxchg(index + slot, 0, entry);
    if (found == 0) return ROW_STAYS;
    if (((found ^ entry) & ~number_bits) != 0) continue;
    global ulong* group = list.rows + (ulong)(found & number_bits) * list.shape.words;
    if (have_equal_keys(list, row, group)) return absorb_group(list, group, row);
  }
  raise_flag(&output->overflow);
  return ROW_STAYS;
}

typedef struct {
  ulong before;
  uint sum;
} shared_addition;

// Does what atom_add does, with one addition for the whole work-group, since additions to one word
// take turns. Every work-item must call it.
INLINE ulong add_together(local shared_addition* shared, global ulong* counter, const uint own) {
  if (get_local_id(0) == 0) shared->sum = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint ahead = atomic_add(&shared->sum, own);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) shared->before = atom_add(counter, (ulong)shared->sum);
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared->before + ahead;
}

// The rows are numbered from 1 to `count`, and the output counts those that stay. A CPU takes them
// in batches, so that its cache misses overlap.
kernel void merge_equal_groups(global output_header* output, global ulong* rows, const bytes heap,
                               const uint count, const uint4 ends, const ulong8 sets,
                               const ulong seed, global uint* index, const uint slots,
                               global uchar* fates, const uint removes_ties) {
  const group_list list = {rows,     heap,     {ends.x, ends.y, ends.z, {sets.s0, sets.s1}},
                           sets.s23, sets.s45, sets.s67};
  const uint batch_rows = get_local_size(0) == 1 ? MAX_MERGE_BATCH : 1;
  const uint number_bits = UINT_MAX >> clz(count);
  local shared_addition addition;
  uint staying = 0;
  FOR_OWN_SHARE(batch, (count + batch_rows - 1) / batch_rows) {
    if (has_overflowed(output)) break;
    const uint first = 1 + batch * batch_rows, size = min(batch_rows, count + 1 - first);
    ulong hashes[MAX_MERGE_BATCH];
    for (uint i = 0; i < size; ++i) {
      hashes[i] = hash_of_group(list, rows + (ulong)(first + i) * ends.z, seed);
      PREFETCH(index + mul_hi((uint)(hashes[i] >> 32), slots));
    }
    for (uint i = 0; size > 1 && i < size; ++i) {
      const uint found = PEEK_UINT(index + mul_hi((uint)(hashes[i] >> 32), slots));
      const bool may_match = ((found ^ (uint)hashes[i]) & ~number_bits) == 0;
      PREFETCH(rows + (ulong)(may_match ? found & number_bits : 0) * ends.z);
    }
    for (uint i = 0; i < size; ++i) {
      row_fate fate = index_group(list, index, slots, number_bits, first + i, hashes[i], output);
      if (fate == ROW_TIES && removes_ties) raise_flag(&output->flagged);
      if (fate == ROW_TIES && !removes_ties) fate = ROW_STAYS;
      fates[first + i] = fate;
      staying += fate == ROW_STAYS;
    }
  }
  add_together(&addition, &output->rows, staying);
}

// list_holes and fill_holes close the gaps that merged rows leave. As many rows have gone among the
// first `output->rows` as stay after them. Each work-item takes its places among the holes from a
// counter of the output.
kernel void list_holes(global output_header* output, global const uchar* fates,
                       global uint* holes) {
  const uint kept = output->rows;
  uint own = 0;
  FOR_OWN_SHARE(index, kept) own += fates[1 + index] != ROW_STAYS;
  local shared_addition addition;
  global uint* next = holes + add_together(&addition, output->counted, own);
  if (own == 0 || has_overflowed(output)) return;
  FOR_OWN_SHARE(index, kept) {
    if (fates[1 + index] != ROW_STAYS) *next++ = 1 + index;
  }
}

kernel void fill_holes(global output_header* output, global const uchar* fates,
                       global const uint* holes, global ulong* rows, const uint count,
                       const uint words) {
  const uint first = 1 + output->rows;
  uint own = 0;
  FOR_OWN_SHARE(index, count + 1 - first) own += fates[first + index] == ROW_STAYS;
  local shared_addition addition;
  global const uint* next = holes + add_together(&addition, output->counted + 1, own);
  if (own == 0 || has_overflowed(output)) return;
  FOR_OWN_SHARE(index, count + 1 - first) {
    if (fates[first + index] != ROW_STAYS) continue;
    global ulong* hole = rows + (ulong)*next++ * words;
    for (uint word = 0; word < words; ++word) hole[word] = rows[(first + index) * words + word];
  }
}
