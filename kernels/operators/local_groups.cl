// A GPU's work-group gathers groups in local memory, and passes each on once. The local table has
// interleaved replicas too. A row that finds no slot in it is passed on at once.

#define LOCAL_PROBES 4

typedef struct {
  local ulong* first;
  uint slots;
  uint replicas;
  uint probes;
} local_table;

INLINE bool has_many_groups(const uint entries, const uint launch_slots) {
  return launch_slots == 0 || launch_slots > 2 * entries;
}

// Returns how many of the entries a fused kernel's table keeps. It leaves most to the row buffer if
// most rows may go to the list.
INLINE uint table_entries(const uint entries, const group_shape shape, const uint launch_slots) {
  const bool has_texts = (shape.texts[0] | shape.texts[1]) != 0;
  return launch_slots == 0 || (has_texts && has_many_groups(entries, launch_slots))
             ? (entries + 3) / 4
             : entries;
}

// `entries` is a power of two. A barrier must follow. If there are many groups, the table holds
// only those that come early, among which are the frequent ones.
INLINE local_table open_local_table(local ulong* memory, const uint entries,
                                    const group_shape shape, const uint launch_slots) {
  for (uint word = get_local_id(0); word < entries * shape.words; word += get_local_size(0))
    memory[word] = 0;
  if (has_many_groups(entries, launch_slots)) return (local_table){memory, entries, 1, 1};
  const uint slots = shape.keys == 1 ? 1 : min(launch_slots, entries);
  return (local_table){memory, slots, min(entries / slots, 32U), LOCAL_PROBES};
}

// The buffer gets what a table of `entries` leaves of the memory. A barrier must follow.
INLINE row_buffer open_group_buffer(local ulong* memory, const uint words, const uint entries,
                                    local buffer_counts* counts, const group_shape shape) {
  const uint taken = entries * shape.words;
  return open_row_buffer(memory + taken, words - taken, counts,
                         (row_shape){shape.words, {shape.texts[0], shape.texts[1]}});
}

// Where a work-item passes groups on to. The launch's table may have no slots.
typedef struct {
  group_table table;
  row_list list;
  waiting_texts* waiting;
  row_buffer buffer;
} group_outlet;

// The table takes no long text, whose bytes may have several addresses.
INLINE void pass_group_on(const group_outlet outlet, const group_shape shape, const uint hash,
                          const ulong* row, global output_header* output) {
  uint uncounted;
  global ulong* slot = outlet.table.slots == 0 || has_long_text(shape, row)
                           ? 0
                           : find_group(outlet.table, shape, hash, row, 1, &uncounted);
  if (slot == 0) {
    if (!buffer_group(outlet.buffer, shape, row, output))
      append_group(outlet.list, shape, row, outlet.waiting, output);
    return;
  }
  FOR_EACH_WORD(word, shape.keys, shape.words)
  update_shared_word(shape, word, slot + word * outlet.table.step, row[word]);
}

#define OPEN_OUTLET(outlet, buffer)                                                         \
  waiting_texts waiting;                                                                    \
  waiting.count = waiting.heap_bytes = 0;                                                   \
  const group_outlet outlet = {                                                             \
      open_replica(tables, slots, replicas, WORK_ITEM % max(replicas, 1U)), list, &waiting, \
      buffer}

INLINE local ulong* local_slot(const local_table table, const group_shape shape, const uint slot,
                               const uint replica) {
  return table.first + slot * shape.words * table.replicas + replica;
}

INLINE bool claim_local_word(local ulong* stored, const ulong wanted) {
  CLAIM_ATOMICALLY(stored, wanted);
}

// GPUs add 32 bits to local memory in one step, and 64 only in a loop.
INLINE void update_local_word(const group_shape shape, const uint word, local ulong* stored,
                              const ulong update) {
  if (update == 0) return;
  if (word >= shape.sums) {
    RAISE_ATOMICALLY(stored, update)
    return;
  }
  const uint low = update;
  const uint high = (uint)(update >> 32) + (atomic_add((local uint*)stored, low) + low < low);
  if (high != 0) atomic_add((local uint*)stored + 1, high);
}

INLINE void group_row(const local_table nearby, const group_outlet outlet, const group_shape shape,
                      const ulong* row, global output_header* output) {
  const uint hash = hash_of_keys(outlet.table, shape, row, 1);
  for (uint probe = 0; probe < nearby.probes; ++probe) {
    local ulong* slot = local_slot(nearby, shape, (hash + probe) & (nearby.slots - 1),
                                   get_local_id(0) & (nearby.replicas - 1));
    bool is_own = true;
    FOR_EACH_WORD(word, 0, shape.keys)
    is_own = is_own && claim_local_word(slot + word * nearby.replicas, row[word]);
    if (!is_own) continue;
    FOR_EACH_WORD(word, shape.keys, shape.words)
    update_local_word(shape, word, slot + word * nearby.replicas, row[word]);
    return;
  }
  pass_group_on(outlet, shape, hash, row, output);
}

// Passes on the local table's groups. A barrier must come first, and `row` has room for a group.
INLINE void flush_local_table(const local_table nearby, const group_outlet outlet,
                              const group_shape shape, ulong* row, global output_header* output) {
  for (uint index = get_local_id(0); index < nearby.slots * nearby.replicas;
       index += get_local_size(0)) {
    local const ulong* slot =
        local_slot(nearby, shape, index / nearby.replicas, index % nearby.replicas);
    if (slot[0] == 0) continue;
    FOR_EACH_WORD(word, 0, shape.words) row[word] = slot[word * nearby.replicas];
    pass_group_on(outlet, shape, hash_of_keys(outlet.table, shape, row, 1), row, output);
  }
  keep_waiting_texts(outlet.waiting, outlet.list, shape, output);
}
