// The interpreter's loop over instructions.

#define WORDS_OF(index) (vm->words + next->operands[index] * LANES)
#define STATES_OF(index) (vm->states + next->operands[index] * LANES)
#define BOTH_OF(index) WORDS_OF(index), STATES_OF(index)
#define INTO eights, result, states

// src/codegen/interpreter_source.cpp writes this function from the function table.
INLINE void call_function(RESULT, machine* vm, global const instruction* next);

// Runs some code on the machine's lanes, each of which has a verdict.
OUT_OF_LINE void execute(machine* vm, const uint code, uchar* verdicts) {
  const size_t eights = (vm->count + 7) / 8;
  for (global const instruction* next = vm->code + code; next->op != OP_END; ++next) {
    long* result = vm->words + next->result * LANES;
    uchar* states = vm->states + next->result * LANES;
    const long number = next->number;
    switch (next->op) {
      case OP_INTEGER_COLUMN: read_integer_column(INTO, vm, number); break;
      case OP_TEXT_COLUMN: read_text_column(INTO, vm, number); break;
      case OP_INTEGER_FIELD:
      case OP_WORD: read_field(INTO, vm, next->extra, number, next->op != OP_WORD); break;
      case OP_TEXT_FIELD: read_text_field(INTO, vm, next->extra, number); break;
      case OP_WORD_ADDRESS: read_word_address(INTO, vm, number); break;
      case OP_ROW_ID: read_row_id(INTO, vm); break;
      case OP_LITERAL: fill_lanes(INTO, number, 0); continue;
      case OP_NULL:
        for (uint word = 0; word < next->extra; ++word)
          fill_lanes(eights, result + word * LANES, states, 0, IS_NULL);
        continue;
      case OP_CHOOSE: choose_lanes(INTO, BOTH_OF(0), BOTH_OF(1), BOTH_OF(2), next->extra); continue;
      case OP_COMPARE: compare_lanes(INTO, BOTH_OF(0), BOTH_OF(1), number); continue;
      case OP_AND:
      case OP_OR: join_lanes(INTO, BOTH_OF(0), BOTH_OF(1), next->op == OP_OR); continue;
      case OP_NOT: negate_lanes(INTO, BOTH_OF(0)); continue;
      case OP_IS_NULL: test_for_null(INTO, BOTH_OF(0)); continue;
#ifndef GPU_SHAPE
      case OP_RECALL:
        if (recall_lanes(INTO, vm, number, next->operands[1], BOTH_OF(0))) next += next->extra;
        continue;
      case OP_REMEMBER: remember_lanes(INTO, vm, number, next->operands[1], BOTH_OF(0)); continue;
#endif
      case OP_CONDITION: apply_condition(eights, verdicts, BOTH_OF(0)); continue;
      case OP_KEY: give_key(eights, verdicts, vm->sink, BOTH_OF(0)); continue;
      case OP_SINK_WORD:
        give_sink_word(eights, verdicts, vm->sink + number * LANES, BOTH_OF(0));
        continue;
      default:
        start_call(eights, vm, next);
        call_function(INTO, vm, next);
        continue;
    }
    // The spare lanes become null, so that nothing costly is done or charged twice for the row that
    // they repeat.
    for (size_t i = vm->count; LANES > 1 && i < 8 * eights; ++i) states[i] = IS_NULL;
  }
}

// One step of a row's search along its chain of entries, after the conditions have given `entry`
// their verdict. A single join's search goes on past its match, which `only` then holds. Returns
// whether there is another entry to try.
INLINE bool go_on_searching(machine* vm, global const bytecode_stage* stage, const uchar test,
                            uint* entry, uint* only, uchar* verdict) {
  if (test == KEEP && !stage->is_single) return false;
  if (test == RECHECK || (test == KEEP && *only != 0) || !spend(&vm->budget, stage->row_work)) {
    *verdict = RECHECK;
    return false;
  }
  if (test == KEEP) *only = *entry;
  *entry = next_entry(vm->tables[stage->join], *entry);
  if (*entry != 0) return true;
  *entry = *only;
  return false;
}

INLINE bool has_to_search(const machine* vm, global const bytecode_stage* stage) {
  return stage->is_single || vm->code[stage->conditions].op != OP_END;
}

INLINE uchar probe_verdict(const bytecode_stage stage, const uchar so_far, const uint entry,
                           const bool is_first) {
  if (so_far == RECHECK) return RECHECK;
  return entry != 0 ? !stage.drops_matched : is_first & stage.keeps_unmatched;
}

INLINE bool has_rounds(const machine* vm, global const bytecode_stage* stage) {
  return stage->may_fan_out && vm->tables[stage->join].header.fans_out;
}
