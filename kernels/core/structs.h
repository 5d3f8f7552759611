// The structs that the host and the kernels both read. This file is compiled as OpenCL C, and as
// C++ through src/common/kernel_structs.h.

// The rows that one work-group evaluates.
typedef struct {
  uint batch;
  uint begin;
  uint end;
  uint chunks_at;  // of the batch's first chunk address
} task;

// A value of type T is read from its slot by T_argument.
typedef struct {
  int null;
  int unsure;
  long words[3];
} argument;

// src/columns/chunk.h describes the format.
typedef struct {
  long base;
  long special;
  uint width;
  uint entries;
  uint offsets_at;
  uint bytes_at;
} chunk_header;

// operators/joins.cl describes the format.
typedef struct {
  long lowest;
  ulong seed;  // is secret, so that nobody can choose keys that collide
  uint slots;
  uint is_dense;
  uint words;
  uint key_word;
  uint filter_bits;
  uint filter_at;     // counted as the slots are
  uint fans_out;      // some key has several rows
  uint first_unsure;  // of the rows whose key only the backend knows
} join_header;

// What merge_equal_groups has done with a row.
typedef enum { ROW_STAYS, ROW_IS_ABSORBED, ROW_TIES } row_fate;

#define ROW_COUNTERS 18

// A launch's output is this, and then entries in no order. An entry has a bit for each of 32 rows.
typedef struct {
  uint matches;
  uint next_task;
  uint overflow;    // the sink is full, so the launch will be repeated
  uint flagged;     // what the library has found, or a sink that the list may have equal keys
  int item_budget;  // budget.cl describes these three
  uint work_limit;
  uint work;
  uint padding;  // aligns the entries
  ulong rows;    // in the sink's list
  ulong heap_bytes;
  ulong counted[ROW_COUNTERS];
} output_header;
