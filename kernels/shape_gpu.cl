// The GPU shape: the work-items of a group stride through a task, so that neighbours read
// neighbouring rows, and collect their verdicts in local memory.

#define TASK_WORDS (GPU_TASK_ROWS / 32)

typedef struct {
  uint kept[TASK_WORDS];
  uint rechecks[TASK_WORDS];
  uint joined[2 * MAX_JOINS];
} match_bits;

INLINE void clear_matches(local match_bits* matches) {
  for (uint word = get_local_id(0); word < TASK_WORDS; word += get_local_size(0)) {
    matches->kept[word] = 0;
    matches->rechecks[word] = 0;
    if (word < 2 * MAX_JOINS) matches->joined[word] = 0;
  }
}

INLINE void mark_match(local match_bits* matches, const uint position, const uchar verdict) {
  if (verdict == DROP) return;
  local uint* words = verdict == KEEP ? matches->kept : matches->rechecks;
  atomic_or(&words[position / 32], 1U << position % 32);
}

INLINE void count_joined(local match_bits* matches, const uint at, const uint rows) {
  if (rows != 0) atomic_add(&matches->joined[at], rows);
}

INLINE void emit_joined(local const match_bits* matches, global output_header* output) {
  for (uint at = get_local_id(0); at < 2 * MAX_JOINS; at += get_local_size(0)) {
    if (matches->joined[at] != 0) atom_add(output->joined + at, (ulong)matches->joined[at]);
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
