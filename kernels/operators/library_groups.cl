// The later stages of an aggregation, the same for every query. The compute server builds the
// kernels of the library_ files once.

// A work-group takes a run of the numbers below `count`, and its work-items stride through that.
#define FOR_OWN_SHARE(index, count)                               \
  for (ulong share = ((count) + WORK_GROUPS - 1) / WORK_GROUPS,   \
             end = min((ulong)(count), share * (WORK_GROUP + 1)), \
             index = share * WORK_GROUP + get_local_id(0);        \
       index < end; index += get_local_size(0))

kernel void clear_groups(global ulong* groups, const ulong words) {
  FOR_OWN_SHARE(index, words) groups[index] = 0;
}

// Adds a group, whose words are `step` apart, to a shared table. Returns false if it has no room.
// `mask` is what its keys still have to be XORed with.
INLINE bool merge_group(const group_table table, const group_shape shape, global const ulong* row,
                        const uint step, const ulong mask, const uint probes) {
  ulong mixed = 0;
  for (uint word = 0; word < shape.keys - 1; ++word)
    mixed = mix_key(mixed, row[word * step] ^ mask);
  const uint hash = finish_hash(table, mixed, row[(shape.keys - 1) * step] ^ mask);
  for (uint left = probes, probe = hash; left > 0; --left, probe = next_probe(hash, probe)) {
    global ulong* slot = slot_at(table, shape, probe & (table.slots - 1));
    uint word = 0;
    while (word < shape.keys &&
           claim_word(table, slot + word * table.step, row[word * step] ^ mask))
      ++word;
    if (word < shape.keys) continue;
    for (; word < shape.words; ++word)
      update_word(table, shape, word, slot + word * table.step, row[word * step]);
    return true;
  }
  return false;
}

// That many neighbours of one replica are read before the same ones of the next.
#define CPU_MERGE_SLOTS 256U

// Runs twice. Without `list` it moves groups into the first replica, and flags any that does not
// fit there. With it, it appends the groups that are left. A group has about the same slot in every
// replica, so work-groups that divide the slots seldom meet.
kernel void merge_groups(global output_header* output, global ulong* groups, const uint slots,
                         const uint replicas, const uint interleaved, const uint4 ends,
                         global ulong* list) {
  if (has_overflowed(output)) return;
  const group_shape shape = {ends.x, ends.y, ends.z};
  group_table first = open_replica(groups, slots, replicas, 0, shape.words, interleaved);
  first.shared = true;
  const uint used = list != 0 && PEEK_UINT(&output->flagged) == 0 ? 1 : replicas;
  const uint run = interleaved ? 1 : min(slots, CPU_MERGE_SLOTS);
  FOR_OWN_SHARE(index, slots / run * used) {
    const uint replica = (uint)index % used, start = (uint)index / used * run;
    if (replica == 0 && list == 0) continue;
    const group_table table =
        open_replica(groups, slots, replicas, replica, shape.words, interleaved);
    for (uint slot = start; slot < start + run; ++slot) {
      global ulong* row = slot_at(table, shape, slot);
      if (row[0] == 0) continue;
      if (list != 0) {
        global ulong* copy = list + atom_inc(&output->rows) * shape.words;
        for (uint word = 0; word < shape.words; ++word)
          copy[word] = row[word * table.step] ^ (word < shape.keys ? KEY_MASK : 0);
      } else if (merge_group(first, shape, row, table.step, 0, MAX_PROBES)) {
        row[0] = 0;
      } else {
        raise_flag(&output->flagged);
      }
    }
  }
}

// At most two thirds of the slots fill, so only keys that were chosen to collide need more.
#define MAX_INSERTION_PROBES 256

kernel void insert_groups(global output_header* output, global ulong* groups, const uint slots,
                          const uint4 ends, global const ulong* list, const uint count) {
  const group_shape shape = {ends.x, ends.y, ends.z};
  const group_table table = open_replica(groups, slots, 1, 0, shape.words, true);
  FOR_OWN_SHARE(index, count) {
    if (merge_group(table, shape, list + (index + 1) * shape.words, 1, KEY_MASK,
                    MAX_INSERTION_PROBES))
      continue;
    raise_flag(&output->overflow);
    return;
  }
}
