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
INLINE bool merge_group(const group_table table, const group_shape shape, global const ulong* row,
                        const uint step, const uint probes) {
  ulong mixed = 0;
  for (uint word = 0; word < shape.keys - 1; ++word) mixed = mix_key(mixed, row[word * step]);
  const uint hash = finish_hash(table, mixed, row[(shape.keys - 1) * step]);
  for (uint left = probes, probe = hash; left > 0; --left, probe = next_probe(hash, probe)) {
    global ulong* slot = slot_at(table, shape, probe & (table.slots - 1));
    uint word = 0;
    while (word < shape.keys && claim_word(table, slot + word * table.step, row[word * step]))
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
        for (uint word = 0; word < shape.words; ++word) copy[word] = row[word * table.step];
      } else if (merge_group(first, shape, row, table.step, MAX_PROBES)) {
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
    if (merge_group(table, shape, list + index * shape.words, 1, MAX_INSERTION_PROBES)) continue;
    raise_flag(&output->overflow);
    return;
  }
}

// GroupMeasure in src/common/top_order.h.
typedef struct {
  ulong mask;
  ulong null_flag;
  uint word;
  uint high_limb;
  uint nulls;
  uint form;
  uint descending;
  uint nulls_first;
} group_measure;

#define MEASURE_NONE 0
#define MEASURE_EXACT 1
#define MEASURE_COUNT 2
#define MEASURE_FLOAT_WORD 3
#define MEASURE_AVERAGE 4
#define MEASURE_FLOAT_SUM 5
#define MEASURE_FLOAT_AVERAGE 6

// The lower and the upper rank.
INLINE long2 measure_group(global const ulong* group, const ulong rows,
                           const group_measure measure) {
  if (measure.form == MEASURE_NONE) return 0;
  if (((group[0] ^ KEY_MASK) & measure.null_flag) != 0 ||
      (measure.nulls != 0 && group[measure.nulls] == rows))
    return measure.nulls_first ? LONG_MIN : LONG_MAX;

  long value = measure.form == MEASURE_COUNT ? rows - group[measure.word]
                                             : group[measure.word] ^ measure.mask;
  double estimate =
      measure.form >= MEASURE_FLOAT_SUM ? float_sum_estimate(group + measure.word) : (double)value;
  if (measure.high_limb != 0) {
    const long high = group[measure.high_limb] + (value >> 32);
    estimate = (double)high * 0x1p32 + (double)(uint)value;
    value = high > INT_MAX   ? LONG_MAX
            : high < INT_MIN ? LONG_MIN
                             : (long)((ulong)high << 32 | (uint)value);
  }
  if (measure.form == MEASURE_AVERAGE || measure.form == MEASURE_FLOAT_AVERAGE)
    estimate /= (double)(rows - group[measure.nulls]);

  // The words of 0 and -0 are neighbours.
  const long slack = measure.form == MEASURE_FLOAT_WORD;
  const bool is_estimate = measure.form >= MEASURE_AVERAGE;
  const long low = is_estimate ? estimate_rank(estimate, -1) : sub_sat(value, slack);
  const long high = is_estimate ? estimate_rank(estimate, 1) : add_sat(value, slack);
  return measure.descending ? (long2)(lower_rank(~high), upper_rank(~low))
                            : (long2)(lower_rank(low), upper_rank(high));
}

INLINE bool pair_is_before(const long2 a, const long2 b) {
  return ranks_before(a.x, b.x, a.y < b.y);
}

// The best upper ranks among each work-item's groups. Since the list is in no order, the Nth of
// these is close to that of all groups. Also counts the rows in the groups, in the first of
// `joined`.
kernel void sample_groups(global output_header* output, global const ulong* list, const uint count,
                          const uint4 ends, global const group_measure* measures,
                          global long2* samples) {
  long2 best = LONG_MAX;
  ulong rows = 0;
  FOR_OWN_SHARE(index, count) {
    global const ulong* group = list + index * ends.z;
    rows += group[ends.x];
    const long2 upper = (long2)(measure_group(group, group[ends.x], measures[0]).y,
                                measure_group(group, group[ends.x], measures[1]).y);
    if (pair_is_before(upper, best)) best = upper;
  }
  samples[WORK_ITEM] = best;
  if (rows != 0) atom_add(output->joined, rows);
}

// Copies the groups that may come before the threshold, and up to `ties` that may be level with it.
kernel void select_groups(global output_header* output, global const ulong* list, const uint count,
                          const uint4 ends, global const group_measure* measures,
                          const long2 threshold, const uint ties, global ulong* selected) {
  const uint words = ends.z;
  FOR_OWN_SHARE(index, count) {
    global const ulong* group = list + index * words;
    const long2 first = measure_group(group, group[ends.x], measures[0]),
                second = measure_group(group, group[ends.x], measures[1]);
    const long2 lower = (long2)(first.x, second.x);
    if (pair_is_before(threshold, lower)) continue;
    // Only those that are certainly level may use up the places.
    const bool is_level =
        !pair_is_before(lower, threshold) && first.x == first.y && second.x == second.y;
    if (is_level && (PEEK_UINT(&output->flagged) >= ties || atomic_inc(&output->flagged) >= ties))
      continue;
    global ulong* copy = selected + atom_inc(&output->rows) * words;
    for (uint word = 0; word < words; ++word) copy[word] = group[word];
  }
}
