// A fused kernel on a GPU gathers the rows for its list in local memory, and takes room for them
// all at once. Atomic additions to one word take turns, at about a nanosecond each, so one for each
// few rows would take longer than the rest of most kernels.
//
// The work-group takes its task in rounds, and flushes the buffer after each. A row that finds the
// buffer full goes straight to the list.

// So many work-items copy one text together, since a GPU writes 32 bytes at a time.
#define TEXT_COPIERS 4
// Work-items that run in step already share one addition, so a smaller buffer would save nothing.
#define LEAST_BUFFERED_ROWS 32

typedef struct {
  uint rows;  // this count goes on when the buffer is full
  uint heap_bytes;
  // The rest is about the flush that is under way.
  uint offered_rows;
  uint flushed_rows;
  ulong first_row;
  ulong heap_at;
} buffer_counts;

// A buffered row is as in the list, except that its texts' cells count from the flush's part of the
// heap. The address and the extent of each text follow it.
typedef struct {
  local ulong* words;
  local buffer_counts* counts;
  row_shape shape;
  uint capacity;
} row_buffer;

INLINE uint buffered_words(const row_shape shape) {
  return shape.words + 2 * (popcount(shape.texts[0]) + popcount(shape.texts[1]));
}

// A barrier must follow.
INLINE row_buffer open_row_buffer(local ulong* memory, const uint words,
                                  local buffer_counts* counts, const row_shape shape) {
  if (get_local_id(0) == 0) counts->rows = counts->heap_bytes = 0;
  const uint capacity = words / buffered_words(shape);
  return (row_buffer){memory, counts, shape, capacity < LEAST_BUFFERED_ROWS ? 0 : capacity};
}

// Returns null if the row cannot be buffered. The limit on its texts keeps their sum in 32 bits.
INLINE local ulong* take_buffer_row(const row_buffer buffer, const uint heap_bytes, uint* heap_at) {
  if (buffer.capacity == 0 || heap_bytes > MAX_TEXT_BYTES) return 0;
  const uint index = atomic_inc(&buffer.counts->rows);
  if (index >= buffer.capacity) return 0;
  *heap_at = heap_bytes == 0 ? 0 : atomic_add(&buffer.counts->heap_bytes, heap_bytes);
  return buffer.words + index * buffered_words(buffer.shape);
}

INLINE local ulong* source_of_text(const row_shape shape, local ulong* row, const uint word) {
  return row + shape.words + 2 * texts_before(shape, word);
}

INLINE void buffer_text(const row_shape shape, local ulong* row, const uint word, const text value,
                        uint* heap_at) {
  local ulong* source = source_of_text(shape, row, word);
  source[0] = text_address(value);
  source[1] = text_extent(value);
  row[word] = (ulong)*heap_at << 32 | value.size;
  *heap_at += padded_size(value.size);
}

INLINE void buffer_row(const row_buffer buffer, const row_list list, const ulong* words,
                       global output_header* output) {
  const row_shape shape = buffer.shape;
  uint heap_at;
  local ulong* row = take_buffer_row(buffer, heap_bytes_of(shape, words, 1), &heap_at);
  if (row == 0) {
    append_row(list, shape, words, output);
    return;
  }
  FOR_EACH_WORD(word, 0, shape.words) {
    row[word] = words[word];
    if (holds_text(shape, word, words[word]))
      buffer_text(shape, row, word,
                  text_of_extent(words[word], words[shape.words + texts_before(shape, word)]),
                  &heap_at);
  }
}

// Returns false if the group cannot be buffered. `keyed` has its keys as a table does.
INLINE bool buffer_group(const row_buffer buffer, const group_shape shape, const ulong* keyed,
                         global output_header* output) {
  if (buffer.capacity == 0) return false;
  FOR_EACH_TEXT_CELL(word, shape) {
    const bool is_long = keyed[word] != (NULL_CELL ^ KEY_MASK);
    if (is_long && ((keyed[word - 1] ^ KEY_MASK) & HAS_CASE_MAP) != 0) return false;
  }
  uint heap_at;
  local ulong* row = take_buffer_row(buffer, long_text_bytes(shape, keyed, 1), &heap_at);
  if (row == 0) return false;
  raise_flag(&output->flagged);
  FOR_EACH_WORD(word, 0, shape.words) row[word] = keyed[word] ^ (word < shape.keys ? KEY_MASK : 0);
  FOR_EACH_TEXT_CELL(word, shape) {
    if (keyed[word] == (NULL_CELL ^ KEY_MASK)) continue;
    const text value = text_of_extent(keyed[word] ^ KEY_MASK, keyed[word - 1] ^ KEY_MASK);
    row[word - 1] = 0;
    buffer_text(buffer.shape, row, word, value, &heap_at);
  }
  return true;
}

INLINE void copy_buffered_texts(const row_buffer buffer, const uint word, const uint rows,
                                global uchar* heap) {
  for (uint index = get_local_id(0); index < rows * TEXT_COPIERS; index += get_local_size(0)) {
    local ulong* row = buffer.words + index / TEXT_COPIERS * buffered_words(buffer.shape);
    if (is_marker(row[word])) continue;
    local const ulong* source = source_of_text(buffer.shape, row, word);
    const text value = text_of_extent(source[0], source[1]);
    global uchar* target = heap + (row[word] >> 32);
    for (uint at = index % TEXT_COPIERS * 8; at < value.size; at += TEXT_COPIERS * 8)
      *(global ulong*)(target + at) = text_word(value, at);
  }
}

// Returns how many rows were offered to the buffer. Every work-item must call it.
INLINE uint flush_row_buffer(const row_buffer buffer, const row_list list,
                             global output_header* output) {
  local buffer_counts* counts = buffer.counts;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    const uint rows = min(counts->rows, buffer.capacity);
    ulong first_row = 0, heap_at = 0;
    const bool has_room =
        rows != 0 && reserve_rows(list, rows, counts->heap_bytes, output, &first_row, &heap_at);
    *counts = (buffer_counts){0, 0, counts->rows, has_room ? rows : 0, first_row, heap_at};
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const row_shape shape = buffer.shape;
  const buffer_counts flush = *counts;
  global ulong* target = list.words + flush.first_row * shape.words;
  for (uint at = get_local_id(0); at < flush.flushed_rows * shape.words; at += get_local_size(0)) {
    const uint word = at % shape.words;
    const ulong cell = buffer.words[at / shape.words * buffered_words(shape) + word];
    target[at] = holds_text(shape, word, cell) ? cell + (flush.heap_at << 32) : cell;
  }
  FOR_EACH_WORD(word, 0, shape.words) {
    if (IS_IN_SET(shape.texts[0], shape.texts[1], word))
      copy_buffered_texts(buffer, word, flush.flushed_rows, list.heap + flush.heap_at);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return flush.offered_rows;
}

// Returns how many of a task's rows the next round takes. The last took `rows`, and offered the
// buffer `offered`; both are 0 before the first.
INLINE uint next_round(const row_buffer buffer, const uint rows, const uint offered) {
  if (buffer.capacity == 0) return GPU_TASK_ROWS;
  const uint size = get_local_size(0);
  const uint should_fit =
      min(rows, (uint)GPU_TASK_ROWS) * (buffer.capacity * 3 / 4) / (offered + 1);
  return max(max(should_fit, buffer.capacity) / size, 1U) * size;
}
