// The structs that the host and the kernels both read. This file is compiled as OpenCL C, and as
// C++ through src/common/kernel_structs.h.

// The rows that one work-group evaluates.
typedef struct {
  uint batch;
  uint begin;
  uint end;
  uint chunks_at;  // the position of the batch's first chunk address
} task;

// A value of type T is read from its slot by T_argument.
typedef struct {
  int null;
  int unsure;
  long words[3];
} argument;

// src/columns/chunk.h describes a chunk's format.
typedef struct {
  long base;
  long special;
  uint width;
  uint entries;
  uint offsets_at;
  uint bytes_at;
} chunk_header;

#define SCREEN_NEEDLES 3
#define NEEDLE_PROBES 3

// A string that a text must have, as its size and a few of its bytes.
typedef struct {
  uchar size;
  uchar places[NEEDLE_PROBES];
  uchar wanted[NEEDLE_PROBES];
  uchar ignored[NEEDLE_PROBES];  // the bits in which a text's byte may differ
} screen_needle;

// A pattern's table ends with its screen, which functions/text_screen.cl applies.
typedef struct {
  uchar needle_count;
  screen_needle needles[SCREEN_NEEDLES];
} text_screen;

// operators/joins.cl describes the format of a join's index.
typedef struct {
  long lowest;
  // The hash's seed is secret, so that nobody can choose keys that collide.
  ulong seed;
  uint slots;
  uint is_dense;
  uint words;
  uint key_word;
  uint filter_word;  // the word whose values the filter has, from `lowest` on
  uint filter_bits;
  uint filter_at;     // the filter's position, counted as the slots are
  uint fans_out;      // some key has several rows
  uint first_unsure;  // the first of the rows whose key only the backend knows
} join_header;

// operators/library_windows.cl describes the windows that these limits and structs are for.
#define MAX_SORT_WORDS 48
#define MAX_WINDOW_PICKS 48
#define TREE_FANOUT 8

typedef struct {
  ushort word;
  uchar is_text;  // any other word sorts as a signed number, with its direction and nulls folded in
  uchar is_descending;
  uchar nulls_first;
} sort_word;

typedef enum { FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS } frame_unit;
typedef enum { BOUND_NONE, BOUND_STEPS, BOUND_VALUE } bound_kind;
typedef enum { EXCLUDE_NOTHING, EXCLUDE_ROW, EXCLUDE_PEERS, EXCLUDE_OTHER_PEERS } frame_exclusion;

typedef struct {
  long steps;  // the distance from the current row, in rows or in groups of peers
  uint kind;
  // The first word of the border's value, which has as many words as the first key after the
  // partition's.
  uint first_word;
} frame_bound;

typedef enum {
  PICK_ROW_NUMBER,
  PICK_RANK,
  PICK_DENSE_RANK,
  PICK_PARTITION_ROWS,
  PICK_ROWS_TO_LAST_PEER,
  // The picks below copy words of another row, if it exists.
  PICK_SHIFTED,
  PICK_NTH,
  PICK_LAST
} pick_kind;

typedef struct {
  ushort kind;
  ushort to_word;
  ushort from_word;
  ushort words;
  ushort argument_word;
} window_pick;

typedef struct {
  // The partition's words, then those that peers share, then those that only break ties.
  sort_word keys[MAX_SORT_WORDS];
  uint partition_words;
  uint peer_words;  // this count and key_words both start from the first key
  uint key_words;
  uint value_words;
  uint unit;
  uint exclusion;
  frame_bound start;
  frame_bound end;
  uint has_aggregates;
  uint pick_count;
  window_pick picks[MAX_WINDOW_PICKS];
} window_plan;

// What merge_equal_groups has done with a row.
typedef enum { ROW_STAYS, ROW_IS_ABSORBED, ROW_TIES } row_fate;

#define ROW_COUNTERS 18

// A launch's output is this header, and then entries in no order. An entry has a bit for each of 32
// rows.
typedef struct {
  uint matches;
  uint next_task;
  uint overflow;  // the sink is full, so the launch will be repeated
  // The flag says that a library kernel has found what it looks for, or that a sink's list may have
  // equal keys.
  uint flagged;
  int item_budget;  // budget.cl describes item_budget, work_limit and work
  uint work_limit;
  uint work;
  uint padding;  // aligns the entries
  ulong rows;    // the number of rows in the sink's list
  ulong heap_bytes;
  ulong counted[ROW_COUNTERS];
} output_header;
