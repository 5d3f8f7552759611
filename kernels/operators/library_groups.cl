// The later stages of an aggregation, the same for every query. The compute server builds the
// kernels of the library_ files once.

// A work-group takes a run of the numbers below `count`, and its work-items stride through that.
#define FOR_OWN_SHARE(index, count)                               \
  for (ulong share = ((count) + WORK_GROUPS - 1) / WORK_GROUPS,   \
             end = min((ulong)(count), share * (WORK_GROUP + 1)), \
             index = share * WORK_GROUP + get_local_id(0);        \
       index < end; index += get_local_size(0))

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
  if (get_local_id(0) == 0)
    shared->before = shared->sum == 0 ? 0 : atom_add(counter, (ulong)shared->sum);
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared->before + ahead;
}

// Adds a group of another replica to the first. Returns false if that has no room.
INLINE bool fold_group(const group_table first, const group_shape shape, global const ulong* row) {
  ulong mixed = 0;
  for (uint word = 0; word < shape.keys - 1; ++word) mixed = mix_key(mixed, row[word * first.step]);
  const uint hash = finish_hash(first, mixed, row[(shape.keys - 1) * first.step]);
  for (uint left = MAX_PROBES, probe = hash; left > 0; --left, probe = next_probe(hash, probe)) {
    global ulong* slot = slot_at(first, shape, probe & (first.slots - 1));
    uint word = 0;
    while (word < shape.keys && claim_word(first, slot + word * first.step, row[word * first.step]))
      ++word;
    if (word < shape.keys) continue;
    for (; word < shape.words; ++word)
      update_shared_word(shape, word, slot + word * first.step, row[word * first.step]);
    return true;
  }
  return false;
}

// A launch's shared tables are emptied by the two kernels below. The first moves groups into the
// first replica, and flags any that does not fit there.
kernel void fold_replicas(global output_header* output, global ulong* tables, const uint slots,
                          const uint replicas, const uint4 ends) {
  if (has_overflowed(output)) return;
  const group_shape shape = {ends.x, ends.y, ends.z};
  FOR_OWN_SHARE(index, slots * replicas) {
    const uint replica = (uint)index % replicas;
    global ulong* row =
        slot_at(open_replica(tables, slots, replicas, replica), shape, (uint)index / replicas);
    if (replica == 0 || row[0] == 0) continue;
    if (fold_group(open_replica(tables, slots, replicas, 0), shape, row)) {
      row[0] = 0;
    } else {
      raise_flag(&output->flagged);
    }
  }
}

// A work-item looks at so many slots before its work-group takes room for their groups.
#define SLOTS_PER_ROUND 8

// Appends the groups that are left to the list.
kernel void list_groups(global output_header* output, global ulong* tables, const uint slots,
                        const uint replicas, const uint4 ends, global ulong* list,
                        const uint capacity) {
  const group_shape shape = {ends.x, ends.y, ends.z};
  const uint used = PEEK_UINT(&output->flagged) == 0 ? 1 : replicas;
  const uint size = get_local_size(0), round = SLOTS_PER_ROUND * size;
  // The rounds have barriers, so they go on even after an overflow.
  const uint count = has_overflowed(output) ? 0 : slots * used;
  local shared_addition addition;
  for (ulong first = WORK_GROUP * round; first < slots * used; first += WORK_GROUPS * round) {
    global const ulong* groups[SLOTS_PER_ROUND];
    uint own = 0;
    FOR_EACH_WORD(at, 0, SLOTS_PER_ROUND) {
      const uint index = first + at * size + get_local_id(0);
      groups[at] =
          slot_at(open_replica(tables, slots, replicas, index % used), shape, index / used);
      if (index >= count || groups[at][0] == 0) groups[at] = 0;
      own += groups[at] != 0;
    }
    ulong place = add_together(&addition, &output->rows, own);
    const bool has_room = own == 0 || place + own <= capacity;
    if (!has_room) raise_flag(&output->overflow);
    FOR_EACH_WORD(at, 0, SLOTS_PER_ROUND) {
      if (!has_room || groups[at] == 0) continue;
      global ulong* listed = list + place++ * shape.words;
      for (uint word = 0; word < shape.words; ++word)
        listed[word] = groups[at][word * replicas] ^ (word < shape.keys ? KEY_MASK : 0);
    }
  }
}
