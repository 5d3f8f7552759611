// Relations, to which a sink appends. A row is words, and its texts' bytes are copied to a heap.
// Row 0 has only nulls, and stands for no row.

typedef struct {
  uint words;
  ulong texts[2];  // a bit for each word that is a text
} row_shape;

typedef struct {
  global ulong* words;
  global uchar* heap;
  uint capacity;
  uint heap_size;
} row_list;

INLINE bool is_marker(const long cell) { return (ulong)cell - NULL_CELL <= UINT_MAX; }

INLINE long as_cell(const long value, bool* unsure) {
  *unsure |= is_marker(value);
  return value;
}

// Only the first 128 words of a row can be in a set.
#define IS_IN_SET(low, high, word) \
  ((((word) < 64 ? (low) : (word) < 128 ? (high) : 0) >> (word) % 64 & 1) != 0)

INLINE bool holds_text(const row_shape shape, const uint word, const ulong cell) {
  return IS_IN_SET(shape.texts[0], shape.texts[1], word) && !is_marker(cell);
}

INLINE text text_in_heap(const bytes heap, const ulong cell) {
  return (text){heap + (cell >> 32), cell};
}

INLINE uint texts_before(const row_shape shape, const uint word) {
  const ulong below = (1UL << word % 64) - 1;
  return word < 64 ? popcount(shape.texts[0] & below)
                   : popcount(shape.texts[0]) + popcount(shape.texts[1] & below);
}

INLINE uint padded_size(const uint size) { return (size + 7) & ~7U; }

// Returns the text's cell.
INLINE ulong copy_text(const text value, const row_list list, ulong* heap_at) {
  const ulong cell = *heap_at << 32 | value.size;
  for (uint at = 0; at < value.size; at += 8, *heap_at += 8)
    *(global ulong*)(list.heap + *heap_at) = text_word(value, at);
  return cell;
}

// A sink gives a text as its address, and as an extent among the words that follow the row's.
INLINE long text_address(const text a) { return (size_t)a.start; }
INLINE long text_extent(const text a) { return (long)a.flipped << 32 | a.size; }

INLINE text text_of_extent(const ulong address, const ulong extent) {
  return (text){(bytes)(size_t)address, extent, extent >> 32};
}

INLINE integer_cell row_id_at(const task work, const uint row) {
  return (integer_cell){BATCH_ROW_TAG | (long)work.batch << 32 | row, false, false};
}

// In the functions below, the sink's words are `stride` apart.
INLINE uint heap_bytes_of(const row_shape shape, const ulong* words, const uint stride) {
  uint total = 0;
  FOR_EACH_WORD(word, 0, shape.words) {
    if (holds_text(shape, word, words[word * stride]))
      total += padded_size(words[(shape.words + texts_before(shape, word)) * stride]);
  }
  return total;
}

INLINE void write_row(const row_list list, const row_shape shape, const ulong index, ulong* heap_at,
                      const ulong* words, const uint stride) {
  global ulong* row = list.words + index * shape.words;
  FOR_EACH_WORD(word, 0, shape.words) {
    ulong cell = words[word * stride];
    if (holds_text(shape, word, cell)) {
      const ulong extent = words[(shape.words + texts_before(shape, word)) * stride];
      cell = copy_text(text_of_extent(cell, extent), list, heap_at);
    }
    row[word] = cell;
  }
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
                       global output_header* output) {
  ulong index, heap_at;
  if (reserve_rows(list, 1, heap_bytes_of(shape, words, 1), output, &index, &heap_at))
    write_row(list, shape, index, &heap_at, words, 1);
}

INLINE void append_batch(const row_list list, const row_shape shape, const ulong* words,
                         const selection* rows, const uint from, global output_header* output) {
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
    if (rows->verdicts[from + i] == DROP)
      write_row(list, shape, index++, &heap_at, words + i, SINK_ROWS);
  }
}
