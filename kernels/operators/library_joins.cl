// Indexes a relation in the format that joins.cl describes. Its rows are those from 1 to `count`.

// Finds the lowest and the highest value of a word among each work-group's rows. An unsure key is
// on a list of its own, but any other unsure value leaves the word without a modest range.
kernel void survey_keys(global const ulong* rows, const uint count, const uint words,
                        const uint word, const uint is_key, global long2* ranges) {
  local long2 of_items[GPU_GROUP_SIZE];
  long2 range = (long2)(LONG_MAX, LONG_MIN);
  FOR_OWN_SHARE(index, count) {
    const long key = rows[(index + 1) * words + word];
    if (!is_marker(key)) range = (long2)(min(range.x, key), max(range.y, key));
    if (is_marker(key) && key != NULL_CELL && !is_key) range = (long2)(LONG_MIN, LONG_MAX);
  }
  of_items[get_local_id(0)] = range;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  for (uint item = 1; item < get_local_size(0); ++item)
    range = (long2)(min(range.x, of_items[item].x), max(range.y, of_items[item].y));
  ranges[WORK_GROUP] = range;
}

// Neighbouring rows often have bits in the same word of a filter, and then share an atomic step.
typedef struct {
  uint at;
  uint bits;
} waiting_word;

INLINE void write_filter_word(const waiting_word word, global uint* filter) {
  if (word.bits != 0) atomic_or(filter + word.at, word.bits);
}

INLINE void add_to_filter(waiting_word* waiting, global uint* filter, const uint bit) {
  if (bit / 32 != waiting->at) {
    write_filter_word(*waiting, filter);
    *waiting = (waiting_word){bit / 32, 0};
  }
  waiting->bits |= 1U << bit % 32;
}

INLINE uint slot_of(const join_header header, const long key) {
  return header.is_dense ? (ulong)key - header.lowest : home_slot(header, key);
}

// Adds `count` rows after the first `done`. The index starts as zeros after its header.
kernel void index_rows(global const ulong* rows, const uint done, const uint count,
                       const join_header header, global join_header* index) {
  global uint* heads = (global uint*)(index + 1);
  global uint* links = heads + header.slots;
  waiting_word waiting = {0};
  FOR_OWN_SHARE(before, count) {
    const uint entry = done + before + 1;
    // No cache miss overlaps with that of an atomic operation.
    const ulong later = min(entry + PREFETCHED_ROWS, done + count);
    PREFETCH(heads + slot_of(header, rows[later * header.words + header.key_word]));
    const ulong bit = rows[(ulong)entry * header.words + header.filter_word] - header.lowest;
    if (bit < header.filter_bits) add_to_filter(&waiting, heads + header.filter_at, bit);
    const long key = rows[(ulong)entry * header.words + header.key_word];
    if (is_marker(key)) {
      if (key != NULL_CELL) links[entry] = atomic_xchg(&index->first_unsure, entry);
      continue;
    }
    uint slot = slot_of(header, key);
    for (uint first; (first = atomic_cmpxchg(heads + slot, 0, entry)) != 0;
         slot = (slot + 1) & (header.slots - 1)) {
      if (!header.is_dense && rows[(ulong)first * header.words + header.key_word] != key) continue;
      links[entry] = atomic_xchg(heads + slot, entry);
      raise_flag(&index->fans_out);
      break;
    }
  }
  write_filter_word(waiting, heads + header.filter_at);
}

// Lists the rows of each key, as the key's position and the row's number, for the backend. Any
// unsure key finds all the rows that have one. The kernel stops soon after it has found too many.
kernel void look_up_keys(global output_header* output, JOIN_PARAMETERS(0), global const long* keys,
                         const uint count, global uint2* found, const uint capacity) {
  const join_table table = OPEN_JOIN(0);
  FOR_OWN_SHARE(index, count) {
    const long key = keys[index];
    for (uint entry = is_marker(key) ? table.header.first_unsure : first_entry(table, key, false);
         entry != 0; entry = table.heads[(ulong)table.header.slots + entry]) {
      const ulong at = atom_inc(&output->rows);
      if (at >= capacity) return;
      found[at] = (uint2)(index, entry);
    }
  }
}
