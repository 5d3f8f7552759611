// Window functions over sorted entries. The rows stay where they are, and get their results in
// words of their own.
//
// A row ends with the words that it would add to a group, which become the totals of its frame.
// Those come from a tree, in which each level has the totals of blocks of the one below.

typedef struct {
  uint peers;
  uint partitions;
} border_counts;

// Counts the groups of peers and the partitions that start at position `at`.
INLINE border_counts borders_at(global const window_plan* plan, const bytes heap,
                                global const long* entries, const uint at) {
  if (at == 0) return (border_counts){1, 1};
  const sort_order order = order_of(plan, heap);
  global const long* entry = entries + (ulong)at * order.words;
  bool is_less;
  const uint word = first_difference(order, entry - order.words, entry, plan->peer_words, &is_less);
  return (border_counts){word < plan->peer_words, word < plan->partition_words};
}

kernel void count_borders(global const window_plan* plan, const bytes heap,
                          global const long* entries, const uint count, const uint run,
                          global border_counts* counts) {
  FOR_OWN_RUN(begin, end, run, count);
  border_counts total = {0, 0};
  for (uint at = begin; at < end; ++at) {
    const border_counts found = borders_at(plan, heap, entries, at);
    total.peers += found.peers;
    total.partitions += found.partitions;
  }
  if (begin < end) counts[WORK_ITEM] = total;
}

// Lists each group of peers by its first position, and each partition by its first group. `counts`
// has the number of borders before each run. Both lists have one more entry, for their end.
kernel void list_borders(global const window_plan* plan, const bytes heap,
                         global const long* entries, const uint count, const uint run,
                         global const border_counts* counts, global border_counts* numbers,
                         global uint* peer_starts, global uint* partition_starts) {
  FOR_OWN_RUN(begin, end, run, count);
  if (begin == end) return;
  border_counts seen = counts[WORK_ITEM];
  for (uint at = begin; at < end; ++at) {
    const border_counts found = borders_at(plan, heap, entries, at);
    if (found.partitions != 0) partition_starts[seen.partitions++] = seen.peers;
    if (found.peers != 0) peer_starts[seen.peers++] = at;
    numbers[at] = (border_counts){seen.peers - 1, seen.partitions - 1};
  }
  if (end < count) return;
  partition_starts[seen.partitions] = seen.peers;
  peer_starts[seen.peers] = count;
}

kernel void gather_frame_words(global const window_plan* plan, global const long* entries,
                               global const ulong* rows, const uint4 ends, const uint count,
                               global ulong* tree) {
  FOR_OWN_SHARE(index, count) {
    global const ulong* row = rows + entries[(index + 1) * (plan->key_words + 1) - 1] * ends.z;
    for (uint word = ends.x; word < ends.z; ++word)
      tree[index * (ends.z - ends.x) + word - ends.x] = row[word];
  }
}

// The level below has `count` nodes from `first` on. Its last ones may have no block.
kernel void total_blocks(global ulong* tree, const uint4 ends, const ulong first,
                         const uint count) {
  const group_shape shape = {0, ends.y - ends.x, ends.z - ends.x};
  FOR_OWN_SHARE(block, count / TREE_FANOUT) {
    for (uint word = 0; word < shape.words; ++word) {
      ulong total = 0;
      for (uint node = 0; node < TREE_FANOUT; ++node)
        total = combine_word(shape, word, total,
                             tree[(first + block * TREE_FANOUT + node) * shape.words + word]);
      tree[(first + count + block) * shape.words + word] = total;
    }
  }
}

typedef struct {
  uint begin;
  uint end;
} span;

INLINE void add_node(global ulong* totals, const group_shape shape, global const ulong* node) {
  _Pragma("nounroll") for (uint word = 0; word < shape.words; ++word) totals[word] =
      combine_word(shape, word, totals[word], node[word]);
}

OUT_OF_LINE void add_span(global ulong* totals, const group_shape shape, global const ulong* level,
                          uint count, span rest) {
  while (rest.begin < rest.end) {
    while (rest.begin < rest.end && rest.begin % TREE_FANOUT != 0)
      add_node(totals, shape, level + (ulong)rest.begin++ * shape.words);
    while (rest.begin < rest.end && rest.end % TREE_FANOUT != 0)
      add_node(totals, shape, level + (ulong)--rest.end * shape.words);
    rest = (span){rest.begin / TREE_FANOUT, rest.end / TREE_FANOUT};
    level += (ulong)count * shape.words;
    count /= TREE_FANOUT;
  }
}

// Where a position lies among the others.
typedef struct {
  global const window_plan* plan;
  global const long* entries;
  global long* rows;
  uint words;
  global const uint* peer_starts;
  uint at;
  uint group;   // the position's group of peers
  span groups;  // the partition's groups of peers
  span peers;
  span partition;
} window_place;

INLINE global const long* entry_at(const window_place* place, const uint at) {
  return place->entries + (ulong)at * (place->plan->key_words + 1);
}

INLINE global long* row_at(const window_place* place, const uint at) {
  return place->rows + entry_at(place, at)[place->plan->key_words] * place->words;
}

INLINE int compare_words(global const long* a, global const long* b, const uint words) {
  for (uint word = 0; word < words; ++word) {
    if (a[word] != b[word]) return a[word] < b[word] ? -1 : 1;
  }
  return 0;
}

INLINE uint frame_border(const window_place* place, const frame_bound bound, const bool is_end,
                         global output_header* output) {
  global const window_plan* plan = place->plan;
  if (bound.kind == BOUND_NONE) return is_end ? place->partition.end : place->partition.begin;
  if (bound.kind == BOUND_STEPS && plan->unit == FRAME_ROWS) {
    return clamp(add_sat(bound.steps, (long)place->at + is_end), (long)place->partition.begin,
                 (long)place->partition.end);
  }
  if (bound.kind == BOUND_STEPS) {
    return place->peer_starts[clamp(add_sat(bound.steps, (long)place->group + is_end),
                                    (long)place->groups.begin, (long)place->groups.end)];
  }
  global const long* value = row_at(place, place->at) + bound.first_word;
  // PostgreSQL never moves a border back, as a month from the 31st or a day across a change of the
  // clocks would.
  if (place->at > place->partition.begin &&
      compare_words(row_at(place, place->at - 1) + bound.first_word, value, plan->value_words) > 0)
    raise_flag(&output->flagged);
  span open = place->partition;
  while (open.begin < open.end) {
    const uint middle = open.begin + (open.end - open.begin) / 2;
    if (compare_words(entry_at(place, middle) + plan->partition_words, value, plan->value_words) <
        is_end) {
      open.begin = middle + 1;
    } else {
      open.end = middle;
    }
  }
  return open.begin;
}

INLINE span overlap(const span a, const span b) {
  const uint begin = max(a.begin, b.begin);
  return (span){begin, max(begin, min(a.end, b.end))};
}

// What the exclusion leaves of a frame is three spans, in their order.
INLINE void split_frame(const window_place* place, const span frame, span* parts) {
  const uint exclusion = place->plan->exclusion;
  const span own = {place->at, place->at + 1}, none = {UINT_MAX, UINT_MAX};
  const span gap = exclusion == EXCLUDE_NOTHING ? none
                   : exclusion == EXCLUDE_ROW   ? own
                                                : place->peers;
  parts[0] = overlap(frame, (span){0, gap.begin});
  parts[1] = overlap(frame, exclusion == EXCLUDE_OTHER_PEERS ? own : none);
  parts[2] = overlap(frame, (span){gap.end, UINT_MAX});
}

// Returns -1 if there is no such row.
INLINE long picked_position(const window_place* place, const window_pick pick, const long argument,
                            const span* parts) {
  if (pick.kind == PICK_SHIFTED) {
    const long at = add_sat((long)place->at, argument);
    return at >= place->partition.begin && at < place->partition.end ? at : -1;
  }
  long found = -1, rest = argument;
  for (uint part = 0; part < 3; ++part) {
    const uint size = parts[part].end - parts[part].begin;
    if (pick.kind == PICK_LAST && size > 0) found = parts[part].end - 1;
    if (pick.kind == PICK_NTH && rest > 0 && rest <= size) found = parts[part].begin + rest - 1;
    rest = sub_sat(rest, (long)size);
  }
  return found;
}

INLINE void make_pick(const window_place* place, const window_pick pick, const span* parts) {
  global long* row = row_at(place, place->at);
  global long* result = row + pick.to_word;
  if (pick.kind == PICK_ROW_NUMBER) *result = place->at - place->partition.begin + 1;
  if (pick.kind == PICK_RANK) *result = place->peers.begin - place->partition.begin + 1;
  if (pick.kind == PICK_DENSE_RANK) *result = place->group - place->groups.begin + 1;
  if (pick.kind == PICK_PARTITION_ROWS) *result = place->partition.end - place->partition.begin;
  if (pick.kind == PICK_ROWS_TO_LAST_PEER) *result = place->peers.end - place->partition.begin;
  if (pick.kind < PICK_SHIFTED) return;
  const long at = picked_position(place, pick, row[pick.argument_word], parts);
  for (uint word = 0; at >= 0 && word < pick.words; ++word)
    result[word] = row_at(place, at)[pick.from_word + word];
}

kernel void fill_windows(global output_header* output, global const window_plan* plan,
                         global const long* entries, global long* rows, const uint4 ends,
                         const uint count, const uint run, global const border_counts* numbers,
                         global const uint* peer_starts, global const uint* partition_starts,
                         global const ulong* tree) {
  const group_shape shape = {0, ends.y - ends.x, ends.z - ends.x};
  FOR_OWN_RUN(begin, end, run, count);
  window_place place = {plan, entries, rows, ends.z, peer_starts};
  span last_frame = {0, 0};
  for (place.at = begin; place.at < end; ++place.at) {
    PREFETCH(row_at(&place, min(place.at + 8, count - 1)));
    const border_counts number = numbers[place.at];
    place.group = number.peers;
    place.groups =
        (span){partition_starts[number.partitions], partition_starts[number.partitions + 1]};
    place.peers = (span){peer_starts[place.group], peer_starts[place.group + 1]};
    place.partition = (span){peer_starts[place.groups.begin], peer_starts[place.groups.end]};
    const span frame = {frame_border(&place, plan->start, false, output),
                        frame_border(&place, plan->end, true, output)};
    span parts[3];
    split_frame(&place, frame, parts);
    for (uint pick = 0; pick < plan->pick_count; ++pick)
      make_pick(&place, plan->picks[pick], parts);
    if (!plan->has_aggregates) continue;

    // Most frames are the last one, or that with a few more rows.
    const span whole = parts[0];
    const bool extends = place.at > begin && plan->exclusion == EXCLUDE_NOTHING &&
                         whole.begin == last_frame.begin && whole.end >= last_frame.end;
    global ulong* totals = (global ulong*)row_at(&place, place.at) + ends.x;
    for (uint word = 0; word < shape.words; ++word)
      totals[word] = extends ? row_at(&place, place.at - 1)[ends.x + word] : 0;
    if (extends) parts[0].begin = last_frame.end;
    for (uint part = 0; part < 3; ++part) add_span(totals, shape, tree, count, parts[part]);
    last_frame = whole;
  }
}
