// A test with known answers, which src/server/device/self_test.cpp computes too. The input is
// random words. Each function has results of its own, which start as zeros.

#define SELF_TEST_PARAMETERS \
  global const ulong *input, global ulong *results, local ulong *shared, const uint long_rounds

#define SELF_TEST_KERNEL(calls)                                                            \
  kernel void self_test(global const ulong* input, global ulong* results, const uint each, \
                        const uint long_rounds) {                                          \
    local ulong shared[GPU_GROUP_SIZE];                                                    \
    calls                                                                                  \
  }

#define RUN_SELF_TEST(function)                  \
  function(input, results, shared, long_rounds); \
  results += each;

INLINE ulong fold_answer(const ulong so_far, const ulong answer) { return so_far * 31 + answer; }

// One work-item of each group goes on long after the others have left the loop.
INLINE void test_loops(SELF_TEST_PARAMETERS) {
  ulong value = input[WORK_ITEM];
  const uint rounds = get_local_id(0) == 0 ? long_rounds : input[WORK_ITEM + 1] % 16;
  for (uint round = 0; round < rounds; ++round) value = fold_answer(value, value >> 33 ^ round);
  results[WORK_ITEM] = value;
}

INLINE void test_integers(SELF_TEST_PARAMETERS) {
  const ulong a = input[WORK_ITEM], b = input[WORK_ITEM + 1] >> (a % 48) | 1;
  ulong answer = mul_hi(a, b);
  answer = fold_answer(answer, a / b);
  answer = fold_answer(answer, (long)a % (long)(b >> 1 | 1));
  answer = fold_answer(answer, clz(b));
  results[WORK_ITEM] = fold_answer(answer, popcount(a));
}

// The words are reversed, and then rotated by one.
INLINE void test_barriers(SELF_TEST_PARAMETERS) {
  const uint own = get_local_id(0), size = get_local_size(0);
  shared[own] = input[WORK_ITEM];
  barrier(CLK_LOCAL_MEM_FENCE);
  const ulong opposite = shared[size - 1 - own];
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[own] = opposite;
  barrier(CLK_LOCAL_MEM_FENCE);
  results[WORK_ITEM] = shared[(own + 1) % size];
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void test_atomics(SELF_TEST_PARAMETERS) {
  const uint first = input[WORK_ITEM], second = input[WORK_ITEM + 1];
  atomic_add((global uint*)results, first);
  for (uint expected = 0, found;; expected = found) {
    found = atomic_cmpxchg((global uint*)(results + 1), expected, expected + second);
    if (found == expected) break;
  }
  atomic_or((global uint*)(results + 2), 1U << first % 32);

  local uint* total = (local uint*)shared;
  if (get_local_id(0) == 0) *total = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(total, first);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) results[3 + WORK_GROUP] = *total;
}

INLINE void test_long_atomics(SELF_TEST_PARAMETERS) {
  atom_add(results, input[WORK_ITEM]);
  for (ulong expected = 0, found;; expected = found) {
    found = atom_cmpxchg(results + 1, expected, expected + input[WORK_ITEM + 1]);
    if (found == expected) break;
  }
}

// IEEE 754 fixes every bit of these operations' results, of which the fourth is subnormal.
INLINE void test_doubles(SELF_TEST_PARAMETERS) {
  const double a = (long)input[WORK_ITEM], b = input[WORK_ITEM + 1] | 1;
  bool unsure = false;
  ulong answer = as_ulong(float8_add(float8_multiply(a, b, &unsure), b * 0x1p62, &unsure));
  answer = fold_answer(answer, as_ulong(float8_divide(a, b, &unsure)));
  answer = fold_answer(answer, as_ulong(float8_sqrt(b, &unsure)));
  answer = fold_answer(answer, as_ulong(float8_multiply(a * 0x1p-1000, 0x1p-100, &unsure)));
  answer = fold_answer(answer, as_ulong(rint(a * 0x1p-50)));
  results[WORK_ITEM] = fold_answer(answer, as_ulong((double)(float)a)) + unsure;
}

OUT_OF_LINE uchar verdict_of_cell(const test_cell cell) {
  return verdict_of(and_then(all_true(), cell.value, cell.null, cell.unsure));
}

// A compiler that runs work-items in vectors must still give each its own small structure.
INLINE void test_calls(SELF_TEST_PARAMETERS) {
  const ulong bits = input[WORK_ITEM];
  results[WORK_ITEM] = verdict_of_cell((test_cell){bits & 1, false, false}) == KEEP;
}

OUT_OF_LINE uint order_of_texts(const bytes a, const uint a_size, const bytes b,
                                const uint b_size) {
  const long order = text_compare((text){a, a_size}, (text){b, b_size});
  return 2 * (order > 0) + (order < 0);
}

// The texts start at every alignment, and are read in words and in bytes.
INLINE void test_text(SELF_TEST_PARAMETERS) {
  const bytes a = (bytes)input + WORK_ITEM;
  const uint size = input[WORK_ITEM] % 40, other_size = input[WORK_ITEM + 1] % 40;
  uint at = 0;
  while (at < size && a[at] != (uchar)input[WORK_ITEM + 1]) ++at;
  const ulong orders = fold_answer(order_of_texts(a, size, a, other_size),
                                   order_of_texts(a, size, a + 1, other_size));
  results[WORK_ITEM] = fold_answer(orders, at < size ? at + 1 : 0);
}
