// Copies `count` rows of a relation, with their texts, to a list of their own. They are those that
// `entries` names, or without it those from `first` on. The count of the heap's bytes goes on past
// its size.
kernel void gather_rows(global output_header* output, global const ulong* rows, const bytes heap,
                        const uint words, const ulong2 texts, global const uint* entries,
                        const uint first, const uint count, global ulong* copies,
                        global uchar* copied_heap, const uint heap_size) {
  const row_shape shape = {words, {texts.x, texts.y}};
  const row_list list = {copies, copied_heap, count, heap_size};
  FOR_OWN_SHARE(index, count) {
    global const ulong* row = rows + (entries != 0 ? entries[index] : first + index) * words;
    for (uint word = 0; word < words; ++word) {
      ulong cell = row[word];
      if (holds_text(shape, word, cell)) {
        ulong heap_at = atom_add(&output->heap_bytes, (ulong)padded_size(cell));
        if (heap_at + padded_size(cell) <= heap_size)
          cell = copy_text(text_in_heap(heap, cell), list, &heap_at);
      }
      copies[index * words + word] = cell;
    }
  }
}
