// Appending groups to a relation's list. Their key words come as a table has them, XORed with
// KEY_MASK, and a row's words are `stride` apart.

#define FOR_EACH_TEXT_CELL(word, shape)                                           \
  FOR_EACH_WORD(word, 2, (shape.texts[0] | shape.texts[1]) != 0 ? shape.keys : 0) \
  if (IS_IN_SET(shape.texts[0], shape.texts[1], word))

// group_keys.cl describes the three words of a long text.
INLINE text long_text_of(const ulong map, const ulong extent, const ulong address) {
  return (text){(bytes)(size_t)address, extent, extent >> 32 & 0xFF,
                (extent & HAS_CASE_MAP) != 0 ? (bytes)(size_t)map : 0};
}

INLINE bool has_long_text(const group_shape shape, const ulong* row) {
  bool found = false;
  FOR_EACH_TEXT_CELL(word, shape) found |= row[word] != (NULL_CELL ^ KEY_MASK);
  return found;
}

// Returns the size of a text that has a case map. It also writes its bytes, if there is a target.
OUT_OF_LINE uint write_mapped_text(TEXT_PARAMETERS(a), global uchar* target) {
  uint written = 0;
  for (uint at = 0; at < a_size;) {
    const uint code_point = text_next(TEXT_FROM_PARAMETERS(a), &at), size = utf8_size(code_point);
    for (uint index = 0; target != 0 && index < size; ++index)
      target[written + index] = utf8_bytes(code_point, size) >> 8 * index;
    written += size;
  }
  return written;
}

INLINE uint long_text_bytes(const group_shape shape, const ulong* row, const uint stride) {
  uint total = 0;
  FOR_EACH_TEXT_CELL(word, shape) {
    const ulong address = row[word * stride] ^ KEY_MASK;
    if (address == NULL_CELL) continue;
    const text value = long_text_of(row[(word - 2) * stride] ^ KEY_MASK,
                                    row[(word - 1) * stride] ^ KEY_MASK, address);
    PREFETCH(value.start);
    PREFETCH(value.start + value.size);
    total +=
        padded_size(value.case_map != 0 ? write_mapped_text(TEXT_ARGUMENTS(value), 0) : value.size);
  }
  return total;
}

// A CPU copies whole blocks, so that it can predict most loops' ends. Each text overwrites what the
// one before has spilled, and a batch reserves a block more.
typedef struct {
  uchar bytes[TEXT_SLACK];
} text_block;

INLINE ulong copy_text_in_blocks(const text value, const row_list list, ulong* heap_at) {
  if (value.flipped != 0) return copy_text(value, list, heap_at);
  _Pragma("nounroll") for (uint at = 0; at < value.size; at += sizeof(text_block)) *
      (global text_block*)(list.heap + *heap_at + at) =
      *(global const text_block*)(value.start + at);
  const ulong cell = *heap_at << 32 | value.size;
  *heap_at += padded_size(value.size);
  return cell;
}

INLINE void write_group(global ulong* listed, const group_shape shape, const ulong* row,
                        const uint stride) {
  FOR_EACH_WORD(word, 0, shape.keys) listed[word] = row[word * stride] ^ KEY_MASK;
  FOR_EACH_WORD(word, shape.keys, shape.words) listed[word] = row[word * stride];
}

// Copies a written group's long texts to the heap, and leaves nothing of their addresses in it.
INLINE void keep_texts(global ulong* listed, const row_list list, const group_shape shape,
                       ulong* heap_at, const bool in_blocks) {
  FOR_EACH_TEXT_CELL(word, shape) {
    if (listed[word] == NULL_CELL) continue;
    const text value = long_text_of(listed[word - 2], listed[word - 1], listed[word]);
    listed[word - 1] = 0;
    if (value.case_map == 0) {
      listed[word] =
          in_blocks ? copy_text_in_blocks(value, list, heap_at) : copy_text(value, list, heap_at);
      continue;
    }
    const uint size = write_mapped_text(TEXT_ARGUMENTS(value), list.heap + *heap_at);
    listed[word - 2] = 0;
    listed[word] = *heap_at << 32 | size;
    *heap_at += padded_size(size);
  }
}

// A GPU makes one step of its neighbours' atomic additions only if they add the same. So a
// work-item takes heap for many rows at once.
#define MAX_WAITING_ROWS 32

typedef struct {
  uint rows[MAX_WAITING_ROWS];
  uint count;
  uint heap_bytes;
} waiting_texts;

INLINE void keep_waiting_texts(waiting_texts* waiting, const row_list list, const group_shape shape,
                               global output_header* output) {
  if (waiting->count == 0) return;
  ulong heap_at = atom_add(&output->heap_bytes, (ulong)waiting->heap_bytes);
  if (heap_at + waiting->heap_bytes > list.heap_size) {
    raise_flag(&output->overflow);
    waiting->count = 0;
  }
  for (uint at = 0; at < waiting->count; ++at)
    keep_texts(list.words + (ulong)waiting->rows[at] * shape.words, list, shape, &heap_at, false);
  waiting->count = waiting->heap_bytes = 0;
}

// Only a group with long texts needs `waiting`.
INLINE void append_group(const row_list list, const group_shape shape, const ulong* row,
                         waiting_texts* waiting, global output_header* output) {
  ulong index, heap_at;
  raise_flag(&output->flagged);
  if (!reserve_rows(list, 1, 0, output, &index, &heap_at)) return;
  write_group(list.words + index * shape.words, shape, row, 1);
  if (waiting == 0 || !has_long_text(shape, row)) return;
  waiting->rows[waiting->count++] = index;
  waiting->heap_bytes += long_text_bytes(shape, row, 1);
  if (waiting->count == MAX_WAITING_ROWS) keep_waiting_texts(waiting, list, shape, output);
}

// Appends the rows of a sink's batch whose verdict is DROP.
OUT_OF_LINE void append_groups(const row_list list, const group_shape shape, const ulong* words,
                               const uchar* verdicts, const uint size,
                               global output_header* output) {
  uint count = 0, heap_bytes = 0;
  for (uint i = 0; i < size; ++i) {
    if (verdicts[i] != DROP) continue;
    ++count;
    heap_bytes += long_text_bytes(shape, words + i, SINK_ROWS);
  }
  if (heap_bytes != 0) heap_bytes += sizeof(text_block);
  ulong index, heap_at;
  raise_flag(&output->flagged);
  if (!reserve_rows(list, count, heap_bytes, output, &index, &heap_at)) return;
  for (uint i = 0; i < size; ++i) {
    if (verdicts[i] != DROP) continue;
    global ulong* listed = list.words + index++ * shape.words;
    write_group(listed, shape, words + i, SINK_ROWS);
    keep_texts(listed, list, shape, &heap_at, true);
  }
}
