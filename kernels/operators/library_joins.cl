// Indexes a join's table, whose format joins.cl describes. Its rows are those from 1 to `count`.

// The lowest and the highest key among each work-group's rows.
kernel void survey_keys(global const ulong* rows, const uint count, const uint words,
                        global long2* ranges) {
  local long2 of_items[GPU_GROUP_SIZE];
  long2 range = (long2)(LONG_MAX, LONG_MIN);
  FOR_OWN_SHARE(index, count) {
    const long key = rows[(index + 1) * words];
    range = (long2)(min(range.x, key), max(range.y, key));
  }
  of_items[get_local_id(0)] = range;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  for (uint item = 1; item < get_local_size(0); ++item)
    range = (long2)(min(range.x, of_items[item].x), max(range.y, of_items[item].y));
  ranges[WORK_GROUP] = range;
}

// Adds `count` rows after the first `done`. The index starts as zeros after its header. Flags a key
// that has several rows.
kernel void index_rows(global output_header* output, global const ulong* rows, const uint done,
                       const uint count, global join_header* index) {
  const join_header header = *index;
  global uint* heads = (global uint*)(index + 1);
  FOR_OWN_SHARE(before, count) {
    const uint entry = done + before + 1;
    const ulong key = rows[(ulong)entry * header.words];
    uint slot = header.is_dense ? key - header.lowest : home_slot(header, key);
    for (uint first; (first = atomic_cmpxchg(heads + slot, 0, entry)) != 0;
         slot = (slot + 1) & (header.slots - 1)) {
      if (!header.is_dense && rows[(ulong)first * header.words] != key) continue;
      heads[(ulong)header.slots + entry] = atomic_xchg(heads + slot, entry);
      raise_flag(&output->flagged);
      break;
    }
  }
}
