// A merge sort of a relation's rows. An entry is a row's key words and then its number.

// A work-item takes `run` neighbouring positions.
#define FOR_OWN_RUN(begin, end, run, count)                         \
  const uint begin = min((ulong)WORK_ITEM * (run), (ulong)(count)), \
             end = min((ulong)begin + (run), (ulong)(count))

typedef struct {
  global const sort_word* keys;
  bytes heap;
  uint words;  // the number of words in an entry
} sort_order;

INLINE sort_order order_of(global const window_plan* plan, const bytes heap) {
  return (sort_order){plan->keys, heap, plan->key_words + 1};
}

OUT_OF_LINE int compare_text_cells(const sort_word key, const bytes heap, const long a,
                                   const long b) {
  if (a == NULL_CELL || b == NULL_CELL) return (a == NULL_CELL) == key.nulls_first ? -1 : 1;
  const long order = text_compare(text_in_heap(heap, a), text_in_heap(heap, b));
  return order == 0 ? 0 : (order < 0) != key.is_descending ? -1 : 1;
}

// Returns the first word at which two entries differ, or else `limit`. Sets `is_less` if they
// differ.
INLINE uint first_difference(const sort_order order, global const long* a, global const long* b,
                             const uint limit, bool* is_less) {
  for (uint word = 0; word < limit; ++word) {
    if (a[word] == b[word]) continue;
    *is_less = a[word] < b[word];
    if (!order.keys[word].is_text) return word;
    const int sign = compare_text_cells(order.keys[word], order.heap, a[word], b[word]);
    *is_less = sign < 0;
    if (sign != 0) return word;
  }
  *is_less = false;
  return limit;
}

INLINE bool sorts_before(const sort_order order, global const long* a, global const long* b) {
  bool is_less;
  first_difference(order, a, b, order.words - 1, &is_less);
  return is_less;
}

kernel void list_sort_entries(global const window_plan* plan, global const long* rows,
                              const uint words, const uint count, global long* entries) {
  FOR_OWN_SHARE(index, count) {
    global long* entry = entries + index * (plan->key_words + 1);
    for (uint key = 0; key < plan->key_words; ++key)
      entry[key] = rows[(index + 1) * words + plan->keys[key].word];
    entry[plan->key_words] = index + 1;
  }
}

// Writes positions `begin` to `end` of the merge of the two sorted runs that they lie in.
INLINE void merge_part(const sort_order order, global const long* from, global long* to,
                       const uint count, const ulong width, const uint begin, const uint end) {
  const ulong size = order.words;
  const uint first = begin & -(2 * width), middle = min(first + width, (ulong)count),
             last = min(first + 2 * width, (ulong)count);
  // A binary search finds how many of the earlier positions the left run fills.
  const uint before = begin - first;
  uint low = sub_sat(before, last - middle), high = min(before, middle - first);
  while (low < high) {
    const uint taken = (low + high) / 2;
    if (sorts_before(order, from + (middle + before - taken - 1) * size,
                     from + (first + taken) * size)) {
      high = taken;
    } else {
      low = taken + 1;
    }
  }
  uint left = first + low, right = middle + before - low;
  for (uint at = begin; at < end; ++at) {
    const bool takes_right =
        left == middle ||
        (right < last && sorts_before(order, from + right * size, from + left * size));
    global const long* entry = from + (takes_right ? right : left) * size;
    _Pragma("nounroll") for (uint word = 0; word < size; ++word) to[at * size + word] = entry[word];
    right += takes_right;
    left += !takes_right;
  }
}

// Each pass doubles the width of the sorted runs, and moves them to the other buffer. There may be
// several only while a work-item's run holds their results.
kernel void merge_sorted_runs(global const window_plan* plan, const bytes heap, global long* from,
                              global long* to, const uint count, const uint run,
                              const uint first_width, const uint passes) {
  const sort_order order = order_of(plan, heap);
  FOR_OWN_RUN(begin, end, run, count);
  for (uint pass = 0; pass < passes; ++pass) {
    const ulong width = (ulong)first_width << pass;
    for (ulong part = begin; part < end; part += 2 * width)
      merge_part(order, pass % 2 == 0 ? from : to, pass % 2 == 0 ? to : from, count, width, part,
                 min(part + 2 * width, (ulong)end));
  }
}

kernel void list_sorted_rows(global const long* entries, const uint entry_words, const uint count,
                             global uint* numbers) {
  FOR_OWN_SHARE(index, count) numbers[index] = entries[(index + 1) * entry_words - 1];
}
