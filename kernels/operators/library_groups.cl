// The later stages of an aggregation, the same for every query. The compute server builds the
// kernels of the library_ files once.

// A work-group takes a run of the numbers below `count`, and its work-items stride through that.
#define FOR_OWN_SHARE(index, count)                               \
  for (ulong share = ((count) + WORK_GROUPS - 1) / WORK_GROUPS,   \
             end = min((ulong)(count), share * (WORK_GROUP + 1)), \
             index = share * WORK_GROUP + get_local_id(0);        \
       index < end; index += get_local_size(0))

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

// A launch's shared tables are emptied by fold_replicas and list_groups. The first moves groups
// into the first replica, and flags any that does not fit there.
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

// A work-group looks at so many slots before it takes room for their groups.
#define SLOTS_PER_ROUND 2048

// Appends the groups that are left to the list.
kernel void list_groups(global output_header* output, global ulong* tables, const uint slots,
                        const uint replicas, const uint4 ends, global ulong* list,
                        const uint capacity) {
  const group_shape shape = {ends.x, ends.y, ends.z};
  const uint used = PEEK_UINT(&output->flagged) == 0 ? 1 : replicas;
  // The rounds have barriers, so they go on even after an overflow.
  const uint count = has_overflowed(output) ? 0 : slots * used;
  local uint starts[SLOTS_PER_ROUND];  // where the groups that were found are
  local uint found, kept;
  local ulong place;
  if (get_local_id(0) == 0) found = 0;
  for (ulong first = WORK_GROUP * SLOTS_PER_ROUND; first < slots * used;
       first += WORK_GROUPS * SLOTS_PER_ROUND) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint end = min(first + SLOTS_PER_ROUND, (ulong)count);
    for (uint index = first + get_local_id(0); index < end; index += get_local_size(0)) {
      const uint start = index / used * shape.words * replicas + index % used;
      if (tables[start] != 0) starts[atomic_inc(&found)] = start;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
      ulong index = 0, heap_at;
      const row_list rows = {list, 0, capacity};
      kept = found != 0 && reserve_rows(rows, found, 0, output, &index, &heap_at) ? found : 0;
      place = index;
      found = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < kept * shape.words; at += get_local_size(0)) {
      const uint word = at % shape.words;
      list[place * shape.words + at] =
          tables[starts[at / shape.words] + word * replicas] ^ (word < shape.keys ? KEY_MASK : 0);
    }
  }
}

// A driver's own fill takes more than twice as long.
kernel void clear_tables(global ulong2* tables, const uint pairs) {
  FOR_OWN_SHARE(index, pairs) tables[index] = 0;
}
