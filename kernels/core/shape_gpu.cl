// The GPU shape: the work-items of a group stride through a task, so that neighbours read
// neighbouring rows, and collect their verdicts in local memory.

#define TASK_WORDS (GPU_TASK_ROWS / 32)

typedef struct {
  uint kept[TASK_WORDS];
  uint rechecks[TASK_WORDS];
  uint counted[ROW_COUNTERS];
} match_bits;

INLINE void clear_matches(local match_bits* matches) {
  for (uint word = get_local_id(0); word < TASK_WORDS; word += get_local_size(0)) {
    matches->kept[word] = 0;
    matches->rechecks[word] = 0;
    if (word < ROW_COUNTERS) matches->counted[word] = 0;
  }
}

INLINE void mark_match(local match_bits* matches, const uint position, const uchar verdict) {
  if (verdict == DROP) return;
  local uint* words = verdict == KEEP ? matches->kept : matches->rechecks;
  atomic_or(&words[position / 32], 1U << position % 32);
}

INLINE void count_rows(local match_bits* matches, const uint at, const uint rows) {
  if (rows != 0) atomic_add(&matches->counted[at], rows);
}

INLINE void emit_counts(local const match_bits* matches, global output_header* output) {
  for (uint at = get_local_id(0); at < ROW_COUNTERS; at += get_local_size(0)) {
    if (matches->counted[at] != 0) atom_add(output->counted + at, (ulong)matches->counted[at]);
  }
}

INLINE void emit_task_matches(local const match_bits* matches, const task work,
                              global output_header* output) {
  for (uint word = get_local_id(0); word < TASK_WORDS; word += get_local_size(0)) {
    const uint kept = matches->kept[word];
    const uint rechecks = matches->rechecks[word];
    if ((kept | rechecks) == 0) continue;
    *reserve_matches(output, 1) = match_entry(work, work.begin + 32 * word, kept, rechecks);
  }
}

// The rows of a task that get past the first tests, if they are few. Work-items run in step, so
// without the list most would idle while their neighbours do the later stages.
typedef struct {
  uint sampled;
  uint count;
} shortlist_counts;

typedef struct {
  local const ushort* positions;  // positions are not read if the list has all rows
  uint count;
  bool has_all;
} shortlist;

INLINE shortlist all_rows(const task work, const uint end) {
  return (shortlist){0, sub_sat(end, work.begin), true};
}

INLINE uint listed_row(const shortlist rows, const task work, const uint index) {
  return work.begin + (rows.has_all ? index : rows.positions[index]);
}

// The verdict on a row that gets as far as a join's filter, and fails there.
#define UNMATCHED 3

// The task's first rows show whether the list will fit. `counts` must be cleared, and `verdict`
// must set `so_far` to its value. `unmatched` gets the number of such rows that the list leaves
// out. A work-item tests `batch` rows before it lists any, so that their loads overlap.
#define MAKE_SHORTLIST(rows, counts, room, unmatched, batch, verdict)                       \
  {                                                                                         \
    const uint capacity = sizeof room / sizeof *room, size = get_local_size(0);             \
    uint row = work.begin + get_local_id(0), left_out = 0;                                  \
    uchar so_far;                                                                           \
    if (row < end && (verdict) != DROP && so_far != UNMATCHED) atomic_inc(&counts.sampled); \
    barrier(CLK_LOCAL_MEM_FENCE);                                                           \
    const bool may_fit = counts.sampled * GPU_TASK_ROWS <= capacity * size;                 \
    for (uint first = row; may_fit && first < end; first += batch * size) {                 \
      uchar verdicts[batch];                                                                \
      FOR_EACH_WORD(at, 0, batch) {                                                         \
        row = min(first + at * size, end - 1);                                              \
        verdicts[at] = (verdict);                                                           \
      }                                                                                     \
      FOR_EACH_WORD(at, 0, batch) {                                                         \
        row = first + at * size;                                                            \
        left_out += row < end && verdicts[at] == UNMATCHED;                                 \
        if (row >= end || verdicts[at] == DROP || verdicts[at] == UNMATCHED) continue;      \
        const uint index = atomic_inc(&counts.count);                                       \
        if (index < capacity) room[index] = row - work.begin;                               \
      }                                                                                     \
    }                                                                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                                           \
    if (may_fit && counts.count <= capacity) {                                              \
      rows = (shortlist){room, counts.count, false};                                        \
      unmatched = left_out;                                                                 \
    }                                                                                       \
  }
