// What the interpreter holds while it runs a task, and its instructions other than calls.

#ifdef GPU_SHAPE
#define POSITIONS 1
#define KEPT_ENTRIES 1  // the GPU shape has no memos
#define SINK_WORDS GPU_SINK_WORDS
#else
#define POSITIONS BLOCK_ROWS
#define KEPT_ENTRIES MEMO_ENTRIES
#define SINK_WORDS (MAX_ROW_WORDS + 128)  // a row's words and the extents of its texts
#endif

// The join of a field that is read from the pipeline's source.
#define SOURCE MAX_JOINS
// The state of a memo's entry that no row has had yet.
#define IS_MISSING 4

typedef struct {
  long words[REGISTER_WORDS * LANES];
  uchar states[REGISTER_WORDS * LANES];
  ulong sink[SINK_WORDS * LANES];

  // A lane's row is `first` plus its position. A join's entries are by position too.
  uint first;
  uint count;
  bool is_dense;  // the positions follow each other, in the spare lanes too
  ushort positions[LANES];
  uint entries[MAX_JOINS][POSITIONS];

  task work;
  int budget;
  global const instruction* code;
  global const argument* arguments;
  global const ulong* addresses;
  bytes memories[MEMORY_COUNT];
  join_table tables[MAX_JOINS + 1];
  long memo_words[MAX_MEMOS][KEPT_ENTRIES];
  uchar memo_states[MAX_MEMOS][KEPT_ENTRIES];
} machine;

#define INTERPRETER_PARAMETERS                                                         \
  PIPELINE_PARAMETERS, const uint bytecode_at, JOIN_PARAMETERS(0), JOIN_PARAMETERS(1), \
      JOIN_PARAMETERS(2), JOIN_PARAMETERS(3), JOIN_PARAMETERS(4), JOIN_PARAMETERS(5),  \
      JOIN_PARAMETERS(6), JOIN_PARAMETERS(7)

#define INTERPRETER_ARGUMENTS                                                               \
  PIPELINE_ARGUMENTS, bytecode_at, JOIN_ARGUMENTS(0), JOIN_ARGUMENTS(1), JOIN_ARGUMENTS(2), \
      JOIN_ARGUMENTS(3), JOIN_ARGUMENTS(4), JOIN_ARGUMENTS(5), JOIN_ARGUMENTS(6),           \
      JOIN_ARGUMENTS(7)

INLINE global const bytecode_stage* stages_of(global const bytecode_header* header) {
  return (global const bytecode_stage*)(header + 1);
}

INLINE group_shape group_shape_of(global const bytecode_header* header) {
  return (group_shape){
      header->keys, header->sums, header->words, {header->texts[0], header->texts[1]}};
}

INLINE row_shape row_shape_of(global const bytecode_header* header) {
  return (row_shape){header->words, {header->texts[0], header->texts[1]}};
}

#define OPEN_USED_JOIN(n) \
  if (n < header->joins) vm->tables[n] = OPEN_JOIN(n)

INLINE global const bytecode_header* start_machine(machine* vm, INTERPRETER_PARAMETERS) {
  global const bytecode_header* header = (global const bytecode_header*)(control + bytecode_at);
  vm->code = (global const instruction*)(stages_of(header) + header->stages);
  vm->arguments = (global const argument*)(control + arguments_at);
  vm->addresses = (global const ulong*)(control + addresses_at);
  const bytes memories[MEMORY_COUNT] = {MEMORIES()};
  for (uint index = 0; index < MEMORY_COUNT; ++index) vm->memories[index] = memories[index];
  OPEN_USED_JOIN(0);
  OPEN_USED_JOIN(1);
  OPEN_USED_JOIN(2);
  OPEN_USED_JOIN(3);
  OPEN_USED_JOIN(4);
  OPEN_USED_JOIN(5);
  OPEN_USED_JOIN(6);
  OPEN_USED_JOIN(7);
  vm->tables[SOURCE] = OPEN_SOURCE(header->source_words);
  return header;
}

INLINE bytes chunk_of(const machine* vm, const uint column) {
  const ulong address = vm->addresses[vm->work.chunks_at + column];
  return vm->memories[address >> ADDRESS_OFFSET_BITS] +
         (address & ((1UL << ADDRESS_OFFSET_BITS) - 1));
}

#ifdef GPU_SHAPE
#define LANE_ROW(i) vm->first
#define LANE_ENTRY(join, i) (join == SOURCE ? vm->first : vm->entries[join][0])
#else
#define LANE_ROW(i) (vm->first + vm->positions[i])
#define LANE_ENTRY(join, i) (join == SOURCE ? LANE_ROW(i) : vm->entries[join][vm->positions[i]])
#endif

// Every instruction's routine starts with these parameters.
#define RESULT const size_t eights, long *restrict result, uchar *restrict states

#define READ_CODES(type)                                                     \
  {                                                                          \
    global const type* codes = (global const type*)column.codes + vm->first; \
    if (vm->is_dense) {                                                      \
      codes += vm->positions[0];                                             \
      FOR_ALL_LANES(i) result[i] = column.base + codes[i];                   \
    } else {                                                                 \
      ONE_BY_ONE for (size_t i = 0; i < 8 * eights; ++i) result[i] =         \
          column.base + codes[vm->positions[i]];                             \
    }                                                                        \
  }

BRIEF void read_integer_column(RESULT, const machine* vm, const uint number) {
  const integer_column column = open_integer_column(chunk_of(vm, number));
#ifdef GPU_SHAPE
  *result = integer_at(column, vm->first).value;
#else
  switch (column.width) {
    case 1: READ_CODES(uchar) break;
    case 2: READ_CODES(ushort) break;
    case 4: READ_CODES(uint) break;
    case 8: READ_CODES(ulong) break;
    default: FOR_ALL_LANES(i) result[i] = column.base;
  }
#endif
  FOR_ALL_LANES(i) {
    const integer_cell cell = integer_cell_of(column, result[i]);
    states[i] = state_of(cell.null, cell.unsure);
  }
}

INLINE void store_text_cell(long* at, uchar* state, const text_cell cell) {
  store_text(at, cell.value);
  *state = state_of(cell.null, cell.unsure);
}

BRIEF void read_text_column(RESULT, const machine* vm, const uint number) {
  const text_column column = open_text_column(chunk_of(vm, number));
  FOR_EACH_LANE(i) store_text_cell(result + i, states + i, text_at(column, LANE_ROW(i)));
}

BRIEF void read_field(RESULT, const machine* vm, const uint join, const uint word,
                      const bool is_cell) {
  const join_table table = vm->tables[join];
  FOR_EACH_LANE(i) result[i] = field_at(table, LANE_ENTRY(join, i), word);
  FOR_ALL_LANES(i) {
    const integer_cell cell = integer_field(result[i]);
    states[i] = state_of(is_cell & cell.null, is_cell & cell.unsure);
  }
}

BRIEF void read_text_field(RESULT, const machine* vm, const uint join, const uint word) {
  const join_table table = vm->tables[join];
  FOR_EACH_LANE(i)
  store_text_cell(result + i, states + i, text_field_at(table, LANE_ENTRY(join, i), word));
}

BRIEF void read_word_address(RESULT, const machine* vm, const uint word) {
  FOR_EACH_LANE(i) {
    result[i] = word_address(vm->tables[SOURCE], LANE_ROW(i), word).value;
    states[i] = 0;
  }
}

BRIEF void read_row_id(RESULT, const machine* vm) {
  FOR_ALL_LANES(i) result[i] = row_id_at(vm->work, LANE_ROW(i)).value, states[i] = 0;
}

BRIEF void fill_lanes(RESULT, const long word, const uchar state) {
  FOR_ALL_LANES(i) result[i] = word, states[i] = state;
}

// An operand of these routines is its words and then its states.
#define OPERAND(name) const long* restrict name, const uchar* restrict name##_states

// Bit 0 of `outcomes` says whether the comparison holds for less, 1 for equal and 2 for greater.
BRIEF void compare_lanes(RESULT, OPERAND(a), OPERAND(b), const long outcomes) {
  FOR_ALL_LANES(i) {
    result[i] = a[i] < b[i] ? outcomes & 1 : a[i] == b[i] ? outcomes >> 1 & 1 : outcomes >> 2;
    states[i] = a_states[i] | b_states[i];
  }
}

// One side settles an AND by being false, and an OR by being true.
BRIEF void join_lanes(RESULT, OPERAND(a), OPERAND(b), const bool settling) {
  FOR_ALL_LANES(i) {
    const bool is_early = ((a[i] != 0) == settling) & !(a_states[i] & IS_NULL);
    const bool is_settled = is_early | (((b[i] != 0) == settling) & !(b_states[i] & IS_NULL));
    const uchar state = a_states[i] | (is_early ? 0 : b_states[i]);
    result[i] = is_settled == settling;
    states[i] = is_settled ? state & IS_UNSURE : state;
  }
}

BRIEF void negate_lanes(RESULT, OPERAND(a)) {
  FOR_ALL_LANES(i) result[i] = a[i] == 0, states[i] = a_states[i];
}

BRIEF void test_for_null(RESULT, OPERAND(a)) {
  FOR_ALL_LANES(i) result[i] = a_states[i] & IS_NULL, states[i] = a_states[i] & IS_UNSURE;
}

BRIEF void choose_lanes(RESULT, OPERAND(test), OPERAND(then), OPERAND(otherwise),
                        const uint words) {
  for (size_t at = 0; at < words * LANES; at += LANES) {
    FOR_ALL_LANES(i) {
      const bool is_taken = (test[i] != 0) & !(test_states[i] & IS_NULL);
      const long word = then[at + i], other_word = otherwise[at + i];
      const uchar state = then_states[i], other_state = otherwise_states[i];
      result[at + i] = is_taken ? word : other_word;
      states[i] = (test_states[i] & IS_UNSURE) | (is_taken ? state : other_state);
    }
  }
}

BRIEF void apply_condition(const size_t eights, uchar* restrict verdicts, OPERAND(a)) {
  FOR_ALL_LANES(i) {
    const uchar verdict = a_states[i] & IS_UNSURE ? RECHECK : (a[i] != 0) & (a_states[i] == 0);
    verdicts[i] = verdicts[i] == KEEP ? verdict : verdicts[i];
  }
}

// The verdict is KEEP if there is a key, DROP if it is null, or else RECHECK.
BRIEF void give_key(const size_t eights, uchar* restrict verdicts, ulong* restrict keys,
                    OPERAND(a)) {
  FOR_ALL_LANES(i) {
    keys[i] = a[i];
    verdicts[i] = a_states[i] & IS_UNSURE ? RECHECK : a_states[i] == 0;
  }
}

BRIEF void give_sink_word(const size_t eights, uchar* restrict verdicts, ulong* restrict words,
                          OPERAND(a)) {
  FOR_ALL_LANES(i) words[i] = a[i], verdicts[i] |= a_states[i] & IS_UNSURE ? RECHECK : DROP;
}

// A call is null or unsure where an operand is, and unsure once the bytes that it loops over have
// used up the budget.
BRIEF void start_call(const size_t eights, machine* vm, global const instruction* call) {
  uchar* restrict states = vm->states + call->result * LANES;
  FOR_ALL_LANES(i) states[i] = 0;
  for (uint index = 0; index < call->operand_count; ++index) {
    const uchar* restrict more = vm->states + call->operands[index] * LANES;
    FOR_ALL_LANES(i) states[i] |= more[i];
  }
  for (uint index = 0; call->extra >> index != 0; ++index) {
    if ((call->extra >> index & 1) == 0) continue;
    const long* texts = vm->words + call->operands[index] * LANES;
    ulong size = 0;
    FOR_ALL_LANES(i) size += states[i] == 0 ? load_text(texts + i).size : 0;
    if (spend(&vm->budget, min(size, (ulong)INT_MAX))) continue;
    FOR_ALL_LANES(i) states[i] = with_doubt(states[i], true);
  }
}

#define LANE_CODE(i) dictionary_code(column, LANE_ROW(i))

// Returns whether the memo has every row's entry. If not, the rows that it has get a null text, so
// that the code which follows passes over them.
OUT_OF_LINE bool recall_lanes(RESULT, const machine* vm, const uint number, const uint memo,
                              long* restrict texts, uchar* restrict text_states) {
  const text_column column = open_text_column(chunk_of(vm, number));
  uchar found = has_memo(column) ? 0 : IS_MISSING;
  if (!has_memo(column)) {
    fill_lanes(eights, result, states, 0, IS_MISSING);
  } else {
    FOR_EACH_LANE(i) {
      const uint code = LANE_CODE(i);
      result[i] = vm->memo_words[memo][code];
      found |= states[i] = vm->memo_states[memo][code];
    }
  }
  if ((found & IS_MISSING) == 0) return true;
  read_text_column(eights, texts, text_states, vm, number);
  FOR_ALL_LANES(i) text_states[i] = states[i] == IS_MISSING ? text_states[i] : IS_NULL;
  return false;
}

OUT_OF_LINE void remember_lanes(RESULT, machine* vm, const uint number, const uint memo,
                                OPERAND(a)) {
  const text_column column = open_text_column(chunk_of(vm, number));
  FOR_EACH_LANE(i) {
    if (states[i] != IS_MISSING) continue;
    result[i] = a[i], states[i] = a_states[i];
    if (!has_memo(column) || i >= vm->count) continue;
    vm->memo_words[memo][LANE_CODE(i)] = a[i];
    vm->memo_states[memo][LANE_CODE(i)] = a_states[i];
  }
}

OUT_OF_LINE void forget_memo(machine* vm, const uint number, const uint memo) {
  const text_column column = open_text_column(chunk_of(vm, number));
  for (uint entry = 0; has_memo(column) && entry < column.entries; ++entry)
    vm->memo_states[memo][entry] = IS_MISSING;
}
