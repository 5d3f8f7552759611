// What every generated kernel starts from: its parameters, its task, and a row's verdict.
// The compute server defines the constants in capitals that are not defined here.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
// A fused multiply-add rounds once where PostgreSQL rounds twice.
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))

// A work-group's items lie along the first axis, and the work-groups perhaps along another.
#define WORK_GROUP get_group_id(WORK_GROUP_AXIS)
#define WORK_GROUPS get_num_groups(WORK_GROUP_AXIS)
#define WORK_ITEM (WORK_GROUP * get_local_size(0) + get_local_id(0))

// Only a fused kernel knows the bounds when it is built.
#ifdef INTERPRETER
#define FOR_EACH_WORD(word, begin, end) \
  _Pragma("nounroll") for (uint word = (begin); word < (end); ++word)
#else
#define FOR_EACH_WORD(word, begin, end) \
  _Pragma("unroll") for (uint word = (begin); word < (end); ++word)
#endif

typedef global const uchar* bytes;

// A row's state, which is 0 or 1. The compiler for Intel's GPUs crashes on logic of many bools.
#if defined(GPU_SHAPE) && defined(cl_intel_subgroups)
#define FLAG int
#else
#define FLAG bool
#endif

// Memory 0 holds the streamed batches, and the others resident columns. If the source is a
// relation, memories 1 and 2 are its rows and its heap.
#define MEMORIES(type)                                                                \
  type memory0, type memory1, type memory2, type memory3, type memory4, type memory5, \
      type memory6, type memory7, type memory8, type memory9, type memory10, type memory11

// A sink appends to a list of `capacity` rows at `target`, whose texts go to `heap`. One that
// groups also has `replicas` hash tables.
#define PIPELINE_PARAMETERS                                                               \
  global const uchar *restrict control, const uint addresses_at, const uint arguments_at, \
      global output_header *output, const uint tasks, global ulong *restrict target,      \
      const uint capacity, global uchar *restrict heap, const uint heap_size,             \
      global ulong *restrict tables, const uint slots, const uint replicas, MEMORIES(bytes)

#define PIPELINE_ARGUMENTS                                                                       \
  control, addresses_at, arguments_at, output, tasks, target, capacity, heap, heap_size, tables, \
      slots, replicas, MEMORIES()

// PoCL compiles a kernel three times over, and a function that is not inlined only once.
#ifdef __AVX512F__
// Clang otherwise uses only half of each register.
#define OUT_OF_LINE static __attribute__((noinline, min_vector_width(512)))
#else
#define OUT_OF_LINE static __attribute__((noinline))
#endif
// A function of one row. It must not be given local memory, which PoCL would lose track of in a
// call that is not inlined.
#ifdef GPU_SHAPE_ON_CPU
#define ROW_FUNCTION OUT_OF_LINE
#else
#define ROW_FUNCTION INLINE
#endif

#define ARGUMENTS global const argument* restrict arguments

#define BEGIN_TASK(index)                                 \
  const task work = ((global const task*)control)[index]; \
  ARGUMENTS = (global const argument*)(control + arguments_at)

#define CHUNK(column) \
  locate(((global const ulong*)(control + addresses_at))[work.chunks_at + (column)], MEMORIES())

// OpenCL 1.2 keeps no pointers in buffers, so an address is a memory's number and an offset.
INLINE bytes locate(const ulong address, MEMORIES(bytes)) {
  const ulong offset = address & ((1UL << ADDRESS_OFFSET_BITS) - 1);
  switch (address >> ADDRESS_OFFSET_BITS) {
    case 0: return memory0 + offset;
    case 1: return memory1 + offset;
    case 2: return memory2 + offset;
    case 3: return memory3 + offset;
    case 4: return memory4 + offset;
    case 5: return memory5 + offset;
    case 6: return memory6 + offset;
    case 7: return memory7 + offset;
    case 8: return memory8 + offset;
    case 9: return memory9 + offset;
    case 10: return memory10 + offset;
    default: return memory11 + offset;
  }
}

// Bytes that the host prepared, aligned for any scalar.
typedef struct {
  bytes start;
  long size;
} table;

INLINE bool bool_argument(global const argument* slot) { return slot->words[0] != 0; }
INLINE long long_argument(global const argument* slot) { return slot->words[0]; }
INLINE double double_argument(global const argument* slot) { return as_double(slot->words[0]); }
INLINE table table_argument(global const argument* slot) {
  return (table){(bytes)slot + slot->words[0], slot->words[1]};
}

#define DROP 0
#define KEEP 1
#define RECHECK 2

// The outcome of a list of conditions, which stops at the first that is not true.
typedef struct {
  bool keep;
  bool recheck;
} outcome;

INLINE outcome all_true(void) { return (outcome){true, false}; }

INLINE outcome and_then(const outcome so_far, const bool value, const bool null,
                        const bool unsure) {
  return (outcome){so_far.keep & value & !null & !unsure, so_far.recheck | (so_far.keep & unsure)};
}

INLINE uchar verdict_of(const outcome result) {
  return result.recheck ? RECHECK : result.keep ? KEEP : DROP;
}

// Reads a word that others change atomically, where an old value is harmless. Every device does
// that with a plain load, but a race detector objects to one.
#ifdef ONLY_ATOMIC_ACCESS
#define PEEK_UINT(pointer) atomic_add(pointer, 0)
#define PEEK_ULONG(pointer) atom_add(pointer, 0)
#else
#define PEEK_UINT(pointer) (*(pointer))
#define PEEK_ULONG(pointer) (*(pointer))
#endif

INLINE bool has_overflowed(global output_header* output) {
  return PEEK_UINT(&output->overflow) != 0;
}

INLINE void raise_flag(global uint* flag) {
  if (PEEK_UINT(flag) == 0) atomic_or(flag, 1);
}

// Returns the first of `count` entries that belong to the caller.
INLINE global uint4* reserve_matches(global output_header* output, const uint count) {
  return (global uint4*)(output + 1) + atomic_add(&output->matches, count);
}

INLINE uint4 match_entry(const task work, const uint first_row, const uint kept,
                         const uint rechecks) {
  return (uint4)(work.batch, first_row, kept | rechecks, rechecks);
}
