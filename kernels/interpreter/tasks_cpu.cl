// The interpreter in the CPU shape. It takes a block through the stages as a fused kernel does.

// `positions` is null for the rows from `from` on.
OUT_OF_LINE void choose_rows(machine* vm, const ushort* restrict positions, const uint from,
                             const uint count) {
  const size_t eights = (count + 7) / 8;
  ushort* restrict chosen = vm->positions;
  vm->count = count;
  vm->is_dense = positions == 0 && count % 8 == 0;
  if (positions == 0) {
    FOR_ALL_LANES(i) chosen[i] = from + i;
  } else {
    FOR_ALL_LANES(i) chosen[i] = positions[from + i];
  }
  for (size_t i = count; i < 8 * eights; ++i) chosen[i] = chosen[0];
}

// Runs some code on a sink's batch of the selected rows, which all start with that verdict.
OUT_OF_LINE void execute_batch(machine* vm, const uint code, selection* rows, const uint from,
                               const uchar verdict) {
  choose_rows(vm, rows->whole ? 0 : rows->positions, from, batch_size(rows, from));
  const size_t eights = (vm->count + 7) / 8;
  uchar* verdicts = rows->verdicts + from;
  FOR_ALL_LANES(i) verdicts[i] = verdict;
  execute(vm, code, verdicts);
}

OUT_OF_LINE void filter_block(machine* vm, global const bytecode_stage* stage, selection* rows) {
  if (stage->kind == STAGE_FILTER) {
    FOR_EACH_SINK_BATCH(from, (*rows)) execute_batch(vm, stage->conditions, rows, from, KEEP);
    return;
  }
  for (uint i = 0; i < BLOCK_ROWS; ++i) rows->verdicts[i] = KEEP;
  for (global const instruction* range = vm->code + stage->conditions; range->op != OP_END; ++range)
    filter_by_range(open_integer_column(chunk_of(vm, range->number)), vm->arguments + range->extra,
                    rows);
}

// The rows that have an entry try it together, and those for which it is no match go round again.
OUT_OF_LINE void search_entries(machine* vm, global const bytecode_stage* stage, selection* rows) {
  uint* entries = vm->entries[stage->join];
  ushort open[BLOCK_ROWS];
  ushort positions[BLOCK_ROWS + 8];
  uint only[BLOCK_ROWS];
  uint count = 0;
  for (uint i = 0; i < rows->count; ++i) {
    only[open[count] = i] = 0;
    count += entries[positions[count] = selected_position(rows, i)] != 0;
  }
  while (count > 0) {
    uint left = 0;
    for (uint from = 0; from < count; from += LANES) {
      uchar tests[LANES];
      for (uint i = 0; i < LANES; ++i) tests[i] = KEEP;
      choose_rows(vm, positions, from, min(count - from, (uint)LANES));
      spend(&vm->budget, OVERHEAD_ROWS * stage->row_work);
      execute(vm, stage->conditions, tests);
      for (uint lane = 0; lane < vm->count; ++lane) {
        const uint i = open[left] = open[from + lane];
        const uint position = positions[left] = positions[from + lane];
        left += go_on_searching(vm, stage, tests[lane], entries + position, only + i,
                                rows->verdicts + i);
      }
    }
    count = left;
  }
}

OUT_OF_LINE void probe_block(machine* vm, global const bytecode_stage* stage, selection* rows,
                             const bool is_first) {
  const join_table table = vm->tables[stage->join];
  uint* entries = vm->entries[stage->join];
  const size_t count = rows->count;
  if (is_first) {
    ulong keys[BLOCK_ROWS];
    FOR_EACH_SINK_BATCH(from, (*rows)) {
      execute_batch(vm, stage->key, rows, from, KEEP);
      const size_t eights = (vm->count + 7) / 8;
      FOR_ALL_LANES(i) keys[from + i] = vm->sink[i];
    }
    find_first_entries(table, (const long*)keys, rows, entries);
  } else {
    for (size_t i = 0; i < count; ++i) {
      uint* entry = entries + selected_position(rows, i);
      *entry = vm->budget < 0 ? 0 : next_entry(table, *entry);
      rows->verdicts[i] = vm->budget < 0 ? RECHECK : KEEP;
    }
  }
  if (has_to_search(vm, stage)) search_entries(vm, stage, rows);
  const bytecode_stage probe = *stage;
  uchar* verdicts = rows->verdicts;
  if (rows->whole) {
    for (size_t i = 0; i < count; ++i)
      verdicts[i] = probe_verdict(probe, verdicts[i], entries[i], is_first);
  } else {
    ONE_BY_ONE for (size_t i = 0; i < count; ++i) verdicts[i] =
        probe_verdict(probe, verdicts[i], entries[rows->positions[i]], is_first);
  }
}

// What a work-group's sink writes to. Which member it uses depends on the sink's kind.
typedef struct {
  row_list list;
  private_table own;
  ulong totals[MAX_ROW_WORDS];
} sink_targets;

// Returns how many rows the sink has taken.
OUT_OF_LINE uint sink_block(machine* vm, global const bytecode_header* header, selection* rows,
                            sink_targets* targets, global output_header* output) {
  const group_shape shape = group_shape_of(header);
  FOR_EACH_SINK_BATCH(from, (*rows)) {
    execute_batch(vm, header->sink_code, rows, from, DROP);
    if (header->sink == SINK_LIST) {
      append_batch(targets->list, row_shape_of(header), vm->sink, rows, from, output);
    } else if (header->sink == SINK_ONE_GROUP) {
      total_batch(shape, targets->totals, vm->sink, rows, from);
    } else {
      group_batch(&targets->own, targets->list, shape, vm->sink, rows, from, output);
    }
  }
  return count_dropped(rows);
}

// A join that fans out is come back to, with each row's next match, once all that follows is done.
OUT_OF_LINE void interpret_block(machine* vm, global const bytecode_header* header, selection* rows,
                                 sink_targets* targets, uint* counted,
                                 global output_header* output) {
  selection matched[MAX_JOINS];
  uint pending[MAX_JOINS];
  uint depth = 0;
  bool is_first = true;
  for (uint index = 0;;) {
    for (; index < header->stages && rows->count > 0; ++index, is_first = true) {
      global const bytecode_stage* stage = stages_of(header) + index;
      spend(&vm->budget, (rows->count + OVERHEAD_ROWS) * stage->row_work);
      if (stage->kind != STAGE_PROBE) {
        filter_block(vm, stage, rows);
        narrow_selection(rows);
        continue;
      }
      if (is_first) counted[2 * stage->join] += rows->count;
      if (is_first && stage->filtered_key >= 0)
        filter_by_keys(vm->tables[stage->join],
                       open_integer_column(chunk_of(vm, stage->filtered_key)),
                       counted + 2 * stage->join, rows);
      probe_block(vm, stage, rows, is_first);
      narrow_selection(rows);
      counted[2 * stage->join + 1] += rows->count;
      if (rows->count == 0 || !has_rounds(vm, stage)) continue;
      copy_selected(rows, matched + depth);
      pending[depth++] = index;
    }
    if (header->sink != SINK_NONE && rows->count > 0) {
      spend(&vm->budget, (rows->count + OVERHEAD_ROWS) * header->sink_row_work);
      counted[2 * header->joins] += sink_block(vm, header, rows, targets, output);
      narrow_selection(rows);
    }
    if (depth == 0) return;
    copy_selected(matched + --depth, rows);
    index = pending[depth];
    is_first = false;
  }
}

OUT_OF_LINE void interpret_task(machine* vm, global const bytecode_header* header, const uint index,
                                sink_targets* targets, global output_header* output) {
  if ((header->sink != SINK_NONE && has_overflowed(output)) || !start_task(output, index)) return;
  const task work = vm->work;
  const int whole_budget = vm->budget = output->item_budget;
  for (uint memo = 0; memo < header->memos; ++memo)
    forget_memo(vm, header->memo_columns[memo], memo);
  uint counted[ROW_COUNTERS] = {0};
  selection rows;
  for (vm->first = work.begin; vm->first < work.end && vm->budget >= 0; vm->first += BLOCK_ROWS) {
    select_block(&rows, vm->first, work.end);
    interpret_block(vm, header, &rows, targets, counted, output);
    emit_block_matches(&rows, work, output);
  }
  for (uint at = 0; at < ROW_COUNTERS; ++at) {
    if (counted[at] != 0) atom_add(output->counted + at, (ulong)counted[at]);
  }
  end_task(output, index, whole_budget - vm->budget, vm->budget < 0 && work.end - work.begin > 1);
}

OUT_OF_LINE void interpret_group(const uint group, INTERPRETER_PARAMETERS) {
  machine vm;
  global const bytecode_header* header = start_machine(&vm, INTERPRETER_ARGUMENTS);
  const group_shape shape = group_shape_of(header);
  sink_targets targets = {{target, heap, capacity, heap_size},
                          open_private_table(tables, slots, group, shape),
                          {KEY_MASK}};
  // With groups, there are only as many work-groups as replicas of the table.
  const bool has_groups = header->sink >= SINK_GROUPS;
  for (uint next = has_groups ? atomic_inc(&output->next_task) : group; next < tasks;
       next = has_groups ? atomic_inc(&output->next_task) : tasks) {
    vm.work = ((global const task*)control)[next];
    interpret_task(&vm, header, next, &targets, output);
  }
  if (header->sink == SINK_ONE_GROUP) append_group(targets.list, shape, targets.totals, 0, output);
  if (header->sink == SINK_GROUPS) empty_table(&targets.own, targets.list, shape, vm.sink, output);
}

kernel void interpret_on_cpu(INTERPRETER_PARAMETERS) {
  interpret_group(WORK_GROUP, INTERPRETER_ARGUMENTS);
}
