// Kernels whose times give a device's speeds; see src/common/device_speeds.h. Each does one kind
// of work for the numbers below `count`, and keeps a result so that the work is not optimised away.

#define CALIBRATE(name, step)                                                                \
  OUT_OF_LINE ulong name##_run(global const ulong* data, const ulong mask, ulong index,      \
                               const ulong end, const ulong stride) {                        \
    ulong total = 0;                                                                         \
    if (stride == 1) {                                                                       \
      IN_LANES for (; index < end; ++index) total += step(data, mask, index);                \
    }                                                                                        \
    for (; index < end; index += stride) total += step(data, mask, index);                   \
    return total;                                                                            \
  }                                                                                          \
  kernel void name(global ulong* data, const ulong mask, const ulong count) {                \
    const ulong share = count / WORK_GROUPS, first = share * WORK_GROUP;                     \
    if (name##_run(data, mask, first + get_local_id(0), first + share, get_local_size(0)) == \
        12345)                                                                               \
      data[0] = 0;                                                                           \
  }

INLINE ulong read_word(global const ulong* data, const ulong mask, const ulong index) {
  return data[index];
}

// One call counts as sixteen operations.
INLINE ulong do_arithmetic(global const ulong* data, const ulong mask, const ulong index) {
  ulong value = index;
  FOR_EACH_WORD(round, 0, 4) value = (value ^ value >> 7) + (value < mask ? round : index);
  return value;
}

INLINE ulong take_sine(global const ulong* data, const ulong mask, const ulong index) {
  bool unsure = false;
  const bounded sine = bounded_sin(bounded_of((int)index * 1e-6), &unsure);
  return as_ulong(sine.value + sine.error) + unsure;
}

// One call takes thirty-two bytes through an automaton.
INLINE ulong match_text(global const ulong* data, const ulong mask, const ulong index) {
  const bytes memory = (bytes)data;
  uint state = 0;
  for (uint at = 0; at < 32; ++at) state = memory[state + memory[(index * 32 & mask) + at]];
  return state;
}

INLINE ulong look_up_word(global const ulong* data, const ulong mask, const ulong index) {
  return data[mix_key(mix_key(0, index), 0) & mask];
}
