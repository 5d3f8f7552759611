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

// Empties a launch's shared tables in two runs. Without `list` it moves groups into the first
// replica, and flags any that does not fit there. With `list` it appends the groups that are left.
kernel void empty_replicas(global output_header* output, global ulong* tables, const uint slots,
                           const uint replicas, const uint4 ends, global ulong* list,
                           const uint capacity) {
  if (has_overflowed(output)) return;
  const group_shape shape = {ends.x, ends.y, ends.z};
  const uint used = list != 0 && PEEK_UINT(&output->flagged) == 0 ? 1 : replicas;
  FOR_OWN_SHARE(index, slots * used) {
    const uint replica = (uint)index % used;
    if (replica == 0 && list == 0) continue;
    global ulong* row =
        slot_at(open_replica(tables, slots, replicas, replica), shape, (uint)index / used);
    if (row[0] == 0) continue;
    ulong place, heap_at;
    if (list == 0 && fold_group(open_replica(tables, slots, replicas, 0), shape, row)) {
      row[0] = 0;
    } else if (list == 0) {
      raise_flag(&output->flagged);
    } else if (reserve_rows((row_list){list, 0, capacity}, 1, 0, output, &place, &heap_at)) {
      for (uint word = 0; word < shape.words; ++word)
        list[place * shape.words + word] =
            row[word * replicas] ^ (word < shape.keys ? KEY_MASK : 0);
    }
  }
}
