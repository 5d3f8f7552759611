// Lists of rows, to which a sink appends: a join's table, a join's result, or the candidates for
// the top N. A row is words. The last ones stand for texts, whose bytes are copied to a heap.

typedef struct {
  uint words;
  uint texts;
  bool has_origin;  // the first word is the batch and row that it came from
} row_shape;

typedef struct {
  global ulong* words;
  global uchar* heap;
  uint capacity;
  uint heap_size;
} row_list;

INLINE bool is_marker(const long cell) { return (cell == NULL_CELL) | (cell == UNSURE_CELL); }

// A sink gives a text as its address, and as an extent among the words that follow the row's.
INLINE long text_address(const text a, bool* unsure) {
  *unsure |= a.case_map != 0;
  return (size_t)a.start;
}
INLINE long text_extent(const text a) { return (long)a.flipped << 32 | a.size; }

// In these, the sink's words are `stride` apart, and have no origin yet.
INLINE uint heap_bytes_of(const row_shape shape, const ulong* words, const uint stride) {
  const uint count = shape.words - shape.has_origin;
  uint total = 0;
  FOR_EACH_WORD(index, 0, shape.texts) {
    if (!is_marker(words[(count - shape.texts + index) * stride]))
      total += ((uint)words[(count + index) * stride] + 7) & ~7U;
  }
  return total;
}

// Returns where the heap goes on.
INLINE ulong write_row(const row_list list, const row_shape shape, const ulong index, ulong heap_at,
                       const ulong origin, const ulong* words, const uint stride) {
  const uint count = shape.words - shape.has_origin;
  global ulong* row = list.words + index * shape.words;
  if (shape.has_origin) *row++ = origin;
  FOR_EACH_WORD(word, 0, count) {
    ulong cell = words[word * stride];
    if (word + shape.texts >= count && !is_marker(cell)) {
      const ulong extent = words[(word + shape.texts) * stride];
      const text value = {(bytes)(size_t)cell, extent, extent >> 32};
      cell = heap_at << 32 | value.size;
      for (uint at = 0; at < value.size; at += 8, heap_at += 8)
        *(global ulong*)(list.heap + heap_at) = text_word(value, at);
    }
    row[word] = cell;
  }
  return heap_at;
}

// Returns false if the list is full. The counts go on, and so show how much room is wanted.
INLINE bool reserve_rows(const row_list list, const uint count, const uint heap_bytes,
                         global output_header* output, ulong* index, ulong* heap_at) {
  *index = atom_add(&output->rows, (ulong)count);
  *heap_at = heap_bytes == 0 ? 0 : atom_add(&output->heap_bytes, (ulong)heap_bytes);
  if (*index + count <= list.capacity && *heap_at + heap_bytes <= list.heap_size) return true;
  raise_flag(&output->overflow);
  return false;
}

INLINE void append_row(const row_list list, const row_shape shape, const ulong* words,
                       const task work, const uint row, global output_header* output) {
  ulong index, heap_at;
  if (reserve_rows(list, 1, heap_bytes_of(shape, words, 1), output, &index, &heap_at))
    write_row(list, shape, index, heap_at, (ulong)work.batch << 32 | row, words, 1);
}

INLINE void append_batch(const row_list list, const row_shape shape, const ulong* words,
                         const task work, const selection* rows, const uint from,
                         global output_header* output) {
  const uint size = batch_size(rows, from);
  uint count = 0, heap_bytes = 0;
  for (uint i = 0; i < size; ++i) {
    const bool is_added = rows->verdicts[from + i] == DROP;
    count += is_added;
    heap_bytes += is_added ? heap_bytes_of(shape, words + i, SINK_ROWS) : 0;
  }
  ulong index, heap_at;
  if (!reserve_rows(list, count, heap_bytes, output, &index, &heap_at)) return;
  for (uint i = 0; i < size; ++i) {
    if (rows->verdicts[from + i] != DROP) continue;
    const ulong origin = (ulong)work.batch << 32 | selected_row(rows, from + i);
    heap_at = write_row(list, shape, index++, heap_at, origin, words + i, SINK_ROWS);
  }
}
