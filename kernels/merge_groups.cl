// The second stage of an aggregation, the same for every query. The compute server builds it once.

#ifdef BUILD_MERGE_GROUPS

INLINE global ulong* find_slot(const group_table table, const group_shape shape,
                               global const ulong* row, const uint step) {
  ulong hash = 0;
  for (uint word = 0; word < shape.keys; ++word) hash = mix_key(hash, row[word * step]);
  hash = mix_key(hash, 0);
  for (uint probe = 0; probe < MAX_PROBES; ++probe) {
    global ulong* slot = slot_at(table, shape, (hash + probe) & (table.slots - 1));
    uint word = 0;
    while (word < shape.keys && claim_word(table, slot + word * table.step, row[word * step]))
      ++word;
    if (word == shape.keys) return slot;
  }
  return 0;
}

// Runs twice. Without `collected` it moves groups into the first replica. With it, it lists every
// group, also any that did not fit there.
kernel void merge_groups(global ulong* groups, const uint slots, const uint replicas,
                         const uint interleaved, const uint4 ends, global uint* output,
                         global ulong* collected) {
  const group_shape shape = {ends.x, ends.y, ends.z, ends.w};
  group_table first = open_replica(groups, slots, replicas, 0, shape.words, interleaved);
  first.shared = true;
  const uint share = (slots * replicas + get_num_groups(0) - 1) / get_num_groups(0);
  const uint end = min(slots * replicas, share * ((uint)get_group_id(0) + 1));
  for (uint index = share * get_group_id(0) + get_local_id(0); index < end;
       index += get_local_size(0)) {
    const uint replica = interleaved ? index % replicas : index / slots;
    if (replica == 0 && collected == 0) continue;
    const group_table table =
        open_replica(groups, slots, replicas, replica, shape.words, interleaved);
    global ulong* row = slot_at(table, shape, interleaved ? index / replicas : index & (slots - 1));
    if (row[0] == 0) continue;
    if (collected != 0) {
      global ulong* target = collected + (ulong)atomic_inc(output + OUTPUT_GROUPS) * shape.words;
      for (uint word = 0; word < shape.words; ++word) target[word] = row[word * table.step];
      continue;
    }
    global ulong* slot = find_slot(first, shape, row, table.step);
    if (slot == 0) continue;
    for (uint word = shape.keys; word < shape.words; ++word) {
      update_word(first, shape, word, slot + word * first.step, row[word * table.step]);
    }
    row[0] = 0;
  }
}

#endif
