// A pipeline as the interpreter reads it: a header, then stages, then instructions. This file is
// compiled as OpenCL C, and as C++ through src/common/kernel_structs.h.

#define REGISTER_WORDS 128
#define MAX_OPERANDS 10
#define MAX_MEMOS 16
#define GPU_SINK_WORDS 256

// A value takes one register for each of its words, and its state is that of the first. `number` is
// a column, a word of a row, an argument's slot, a literal or a comparison.
typedef enum {
  OP_END,
  OP_INTEGER_COLUMN,
  OP_TEXT_COLUMN,
  OP_INTEGER_FIELD,  // in this instruction and the next three, `extra` is the join
  OP_TEXT_FIELD,
  OP_WORD,
  OP_WORD_ADDRESS,
  OP_ROW_ID,
  OP_LITERAL,
  OP_NULL,  // `extra` is the type's words, here and in the next instruction
  OP_CHOOSE,
  OP_COMPARE,
  OP_AND,
  OP_OR,
  OP_NOT,
  OP_IS_NULL,
  // What lies between OP_RECALL and OP_REMEMBER computes a memo, whose number is the second
  // operand. OP_RECALL has that code's length in `extra`, and reads the text into its first
  // operand.
  OP_RECALL,
  OP_REMEMBER,
  // The next three instructions give the rows their verdicts.
  OP_CONDITION,
  OP_KEY,
  OP_SINK_WORD,
  // The function table's entries are numbered from here. `extra` has a bit for each operand whose
  // bytes are charged.
  OP_FIRST_FUNCTION
} opcode;

typedef struct {
  long number;
  ushort op;
  ushort extra;
  uchar result;
  uchar operand_count;
  uchar operands[MAX_OPERANDS];
} instruction;

typedef enum { STAGE_FILTER, STAGE_RANGES, STAGE_PROBE } stage_kind;

// Code is named by the index of its first instruction. That of ranges is never run: each
// instruction has a column in `number` and an argument's slot in `extra`.
typedef struct {
  uint kind;
  uint conditions;
  int row_work;
  uint join;
  long filtered_key;  // the column that filter_by_keys takes, or -1
  uint key;
  uchar keeps_unmatched;
  uchar drops_matched;
  uchar is_single;
  uchar may_fan_out;
} bytecode_stage;

typedef enum { SINK_NONE, SINK_LIST, SINK_GROUPS, SINK_ONE_GROUP } sink_kind;

typedef struct {
  uint stages;
  uint joins;
  uint source_words;
  uint sink;
  uint sink_code;
  int sink_row_work;
  // `keys`, `sums`, `words` and `texts` are a group_shape, or `words` and `texts` are a row_shape.
  uint keys;
  uint sums;
  uint words;
  uint memos;
  ulong texts[2];
  uint memo_columns[MAX_MEMOS];
} bytecode_header;
