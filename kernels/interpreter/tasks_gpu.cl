// The interpreter in the GPU shape. A work-item takes one row at a time through all the stages.

// Local memory and the first-level cache are often one, and the registers should stay in the cache.
#define NEARBY_WORDS 2048

// Most rows get no further than the leading ranges, so those are tested without registers.
INLINE uchar test_ranges(const machine* vm, global const instruction* range) {
  outcome so_far = all_true();
  for (; range->op != OP_END && so_far.keep; ++range) {
    global const argument* slot = vm->arguments + range->extra;
    const integer_cell cell =
        integer_at(open_integer_column(chunk_of(vm, range->number)), vm->first);
    so_far = and_then(so_far, within(cell.value, integer_range_argument(slot)),
                      cell.null | (slot->null != 0), cell.unsure | (slot->unsure != 0));
  }
  return verdict_of(so_far);
}

INLINE uchar probe_row(machine* vm, global const bytecode_stage* stage, const bool is_first) {
  uint* entry = vm->entries[stage->join];
  uchar verdict = KEEP;
  if (is_first) {
    execute(vm, stage->key, &verdict);
    *entry = first_entry(vm->tables[stage->join], vm->sink[0], verdict != KEEP);
  } else if (vm->budget < 0) {
    return RECHECK;
  } else {
    *entry = next_entry(vm->tables[stage->join], *entry);
  }
  uint only = 0;
  for (bool is_open = *entry != 0 && has_to_search(vm, stage); is_open;) {
    uchar test = KEEP;
    execute(vm, stage->conditions, &test);
    is_open = go_on_searching(vm, stage, test, entry, &only, &verdict);
  }
  return probe_verdict(*stage, verdict, *entry, is_first);
}

// Where a row is among the stages, and the joins that it must come back to for further matches.
typedef struct {
  uint index;
  uint depth;
  uint pending[MAX_JOINS];
} row_progress;

// Takes a row, or its next match, as far as it goes. KEEP means that it has passed the last stage.
ROW_FUNCTION uchar pass_stages(machine* vm, global const bytecode_header* header,
                               row_progress* progress, bool is_first, uint* counted) {
  uchar verdict = KEEP;
  for (uint index = progress->index; index < header->stages && verdict == KEEP;
       ++index, is_first = true) {
    global const bytecode_stage* stage = stages_of(header) + index;
    spend(&vm->budget, stage->row_work);
    if (stage->kind == STAGE_RANGES) verdict = test_ranges(vm, vm->code + stage->conditions);
    if (stage->kind == STAGE_FILTER) execute(vm, stage->conditions, &verdict);
    if (stage->kind != STAGE_PROBE) continue;
    counted[2 * stage->join] += is_first;
    verdict = probe_row(vm, stage, is_first);
    if (verdict != KEEP) break;
    ++counted[2 * stage->join + 1];
    if (has_rounds(vm, stage)) progress->pending[progress->depth++] = index;
  }
  return verdict;
}

kernel void interpret_on_gpu(INTERPRETER_PARAMETERS) {
  machine vm;
  global const bytecode_header* header = start_machine(&vm, INTERPRETER_ARGUMENTS);
  const task work = vm.work = ((global const task*)control)[WORK_GROUP];
  vm.count = 1;
  const uint sink = header->sink;
  const group_shape shape = group_shape_of(header);
  const row_list list = {target, heap, capacity, heap_size};

  local shared_budget task_budget;
  local match_bits matches;
  local ulong nearby_words[NEARBY_WORDS];
  local_table nearby = {nearby_words, 0, 0};
  OPEN_OUTLET(outlet, (row_buffer){0});
  if (sink >= SINK_GROUPS) {
    const uint room =
        sink == SINK_ONE_GROUP ? min(32U, NEARBY_WORDS / shape.words) : NEARBY_WORDS / shape.words;
    nearby = open_local_table(nearby_words, 1U << (31 - clz(room)), shape, slots);
  }
  start_shared_task(&task_budget, output);
  clear_matches(&matches);
  barrier(CLK_LOCAL_MEM_FENCE);

  vm.budget = task_budget.budget;
  uint counted[ROW_COUNTERS] = {0};
  const uint end = vm.budget < 0 || (sink != SINK_NONE && has_overflowed(output)) ? 0 : work.end;
  // A work-item's first row always gets a verdict, since its task may have no others.
  for (uint row = work.begin + get_local_id(0); row < end && vm.budget >= 0;
       row += get_local_size(0)) {
    vm.first = row;
    row_progress progress;
    progress.index = progress.depth = 0;
    uchar verdict;
    for (bool is_first = true;; is_first = false) {
      verdict = pass_stages(&vm, header, &progress, is_first, counted);
      if (verdict == KEEP && sink != SINK_NONE) {
        spend(&vm.budget, header->sink_row_work);
        verdict = DROP;
        execute(&vm, header->sink_code, &verdict);
        counted[2 * header->joins] += verdict == DROP;
        if (verdict == DROP && sink == SINK_LIST) {
          append_row(list, row_shape_of(header), vm.sink, output);
        } else if (verdict == DROP) {
          group_row(nearby, outlet, shape, vm.sink, output);
        }
      }
      if (verdict != DROP || progress.depth == 0) break;
      progress.index = progress.pending[--progress.depth];
    }
    mark_match(&matches, row - work.begin, verdict);
  }
  add_spending(&task_budget, vm.budget);
  for (uint at = 0; at <= 2 * header->joins; ++at) count_rows(&matches, at, counted[at]);
  barrier(CLK_LOCAL_MEM_FENCE);

  flush_local_table(nearby, outlet, shape, vm.sink, output);
  emit_counts(&matches, output);
  emit_task_matches(&matches, work, output);
  end_shared_task(&task_budget, work, output);
}
