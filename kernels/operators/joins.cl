// Probing the index of a relation (rows.cl).
//
// An index is a header, a slot for each key with its first row, and a link from each row to the
// next with the same key. Dense keys are their own slot numbers. An index may also have a filter,
// which rejects most probes from the cache. That has a bit for each number in the range of the
// keys, or of one part of hashed keys, and a 0 after those.

typedef struct {
  global const ulong* rows;
  bytes heap;
  global const uint* heads;
  join_header header;
} join_table;

#define JOIN_PARAMETERS(n)                                   \
  global const ulong *restrict rows##n, const bytes heap##n, \
      global const join_header *restrict index##n
#define JOIN_ARGUMENTS(n) rows##n, heap##n, index##n
#define OPEN_JOIN(n) \
  (join_table) { rows##n, heap##n, (global const uint*)(index##n + 1), *index##n }

// A pipeline's source is read as a join's relation is, with its row as the entry.
#define OPEN_SOURCE(count)                                       \
  (join_table) {                                                 \
    (global const ulong*)memory1, memory2, 0, { .words = count } \
  }

INLINE bool passes_filter(const join_table table, const long value) {
  const ulong bit = min((ulong)value - table.header.lowest, (ulong)table.header.filter_bits);
  return table.heads[table.header.filter_at + bit / 32] >> bit % 32 & 1;
}

INLINE bool filters_keys(const join_header header) {
  return (header.filter_bits != 0) & (header.filter_word == header.key_word);
}

// The probe itself deals with null and unsure.
INLINE bool may_match(const join_table table, const integer_cell cell) {
  return table.header.filter_bits == 0 || cell.null || cell.unsure || is_marker(cell.value) ||
         passes_filter(table, cell.value);
}

INLINE uint home_slot(const join_header header, const long key) {
  return mix_key(mix_key(header.seed, key), 0) & (header.slots - 1);
}

INLINE long field_at(const join_table table, const uint entry, const uint word) {
  return table.rows[(ulong)entry * table.header.words + word];
}

INLINE uint first_entry(const join_table table, const long key, const bool null) {
  if (table.header.is_dense) {
    const ulong slot = (ulong)key - table.header.lowest;
    const bool is_inside = (slot < table.header.slots) & !null;
    return table.heads[is_inside ? slot : 0] & -(uint)is_inside;
  }
  if (null || (filters_keys(table.header) && !passes_filter(table, key))) return 0;
  for (uint slot = home_slot(table.header, key);; slot = (slot + 1) & (table.header.slots - 1)) {
    const uint entry = table.heads[slot];
    if (entry == 0 || field_at(table, entry, table.header.key_word) == key) return entry;
  }
}

INLINE uint next_entry(const join_table table, const uint entry) {
  return table.header.fans_out ? table.heads[(ulong)table.header.slots + entry] : 0;
}

INLINE integer_cell integer_field(const long cell) {
  return (integer_cell){cell, cell == NULL_CELL, is_marker(cell) & (cell != NULL_CELL)};
}

INLINE text_cell text_field_at(const join_table table, const uint entry, const uint word) {
  const integer_cell cell = integer_field(field_at(table, entry, word));
  return (text_cell){text_in_heap(table.heap, is_marker(cell.value) ? 0 : cell.value), cell.null,
                     cell.unsure};
}

INLINE integer_cell plain_word(const long word) { return (integer_cell){word, false, false}; }

INLINE integer_cell word_address(const join_table table, const uint entry, const uint word) {
  return plain_word((size_t)(table.rows + (ulong)entry * table.header.words + word));
}

#define COPY_CODES(type)                                                                   \
  {                                                                                        \
    global const type* stored = (global const type*)column.codes + rows->first;            \
    if (rows->whole) {                                                                     \
      IN_LANES for (size_t i = 0; i < count; ++i) codes[i] = stored[i];                    \
    } else {                                                                               \
      ONE_BY_ONE for (size_t i = 0; i < count; ++i) codes[i] = stored[rows->positions[i]]; \
    }                                                                                      \
  }

// Drops the rows whose value in the column the join's filter lacks. That takes one pass over the
// stored codes, where a probe takes several. `counted` has the rows into the join, with these, and
// those out of it, so that the pass is left out where most rows match.
OUT_OF_LINE void filter_by_keys(const join_table table, const integer_column column,
                                const uint* counted, selection* rows) {
  const size_t count = rows->count;
  const uint bits = table.header.filter_bits;
  const bool may_have_markers = (long)column.base <= NULL_CELL + UINT_MAX;
  if (bits == 0 || 2UL * counted[1] > counted[0] - count || may_have_markers) return;
  uint codes[BLOCK_ROWS], words[BLOCK_ROWS];
  prefetch_next_block(column.codes, column.width, rows);
  switch (column.width) {
    case 1: COPY_CODES(uchar) break;
    case 2: COPY_CODES(ushort) break;
    case 4: COPY_CODES(uint) break;
    default: return;
  }
  // Only a value's low half is looked at. So the filter may pass one that lies far outside it.
  const uint shift = column.base - table.header.lowest, top = column.special - column.base - 1;
  global const uint* filter = table.heads + table.header.filter_at;
  IN_LANES for (size_t i = 0; i < count; ++i) words[i] = min(codes[i] + shift, bits) / 32;
  ONE_BY_ONE for (size_t i = 0; i < count; ++i) words[i] = filter[words[i]];
  // The codes above `top` are of null and unsure, which the probe itself deals with.
  uchar* restrict verdicts = rows->verdicts;
  for (size_t i = 0; i < count; ++i)
    verdicts[i] = (words[i] >> min(codes[i] + shift, bits) % 32 & 1) | (codes[i] > top);
  narrow_selection(rows);
}

// A CPU looks up a block's keys together, a step of each at a time. No read then waits for another
// or for a mispredicted branch, so that many cache misses overlap. Only rows with the verdict KEEP
// have a key. Here and below, `entries` is by position in the block.
OUT_OF_LINE void find_first_entries(const join_table table, const long* restrict keys,
                                    const selection* rows, uint* restrict entries) {
  const size_t count = rows->count;
  uint slots[BLOCK_ROWS];
  if (table.header.is_dense) {
    // The word after the last slot is row 0's link, which is 0.
    const uint nowhere = table.header.slots;
    IN_LANES for (size_t i = 0; i < count; ++i) {
      const ulong slot = (ulong)keys[i] - table.header.lowest;
      slots[i] = (rows->verdicts[i] == KEEP) & (slot < nowhere) ? slot : nowhere;
    }
    ONE_BY_ONE for (size_t i = 0; i < count; ++i) entries[selected_position(rows, i)] =
        table.heads[slots[i]];
    return;
  }

  ushort open[BLOCK_ROWS + 4];  // rows whose entry may be another key's
  DECLARE_FLAGS(is_open, BLOCK_ROWS);
  const bool has_filter = filters_keys(table.header);
  ONE_BY_ONE for (size_t i = 0; i < count; ++i) {
    entries[selected_position(rows, i)] = 0;
    is_open[i] = (rows->verdicts[i] == KEEP) & (!has_filter || passes_filter(table, keys[i]));
  }
  size_t left = list_flagged(is_open, count, open);
  ONE_BY_ONE for (size_t at = 0; at < left; ++at) slots[open[at]] =
      home_slot(table.header, keys[open[at]]);
  while (left > 0) {
    ONE_BY_ONE for (size_t at = 0; at < left; ++at) {
      const uint i = open[at];
      is_open[at] = (entries[selected_position(rows, i)] = table.heads[slots[i]]) != 0;
      slots[i] = (slots[i] + 1) & (table.header.slots - 1);
    }
    left = narrow_list(is_open, left, open);
    ONE_BY_ONE for (size_t at = 0; at < left; ++at) {
      const uint i = open[at];
      is_open[at] =
          field_at(table, entries[selected_position(rows, i)], table.header.key_word) != keys[i];
    }
    left = narrow_list(is_open, left, open);
  }
}

OUT_OF_LINE void unpack_fields(global const ulong* first, const uint words, const uint* entries,
                               const selection* rows, long* restrict values) {
  ONE_BY_ONE for (size_t i = 0; i < rows->count; ++i) values[i] =
      first[(ulong)entries[selected_position(rows, i)] * words];
}

OUT_OF_LINE void unpack_source(const join_table source, const uint word, const selection* rows,
                               long* restrict values) {
  ONE_BY_ONE for (size_t i = 0; i < rows->count; ++i) values[i] =
      field_at(source, selected_row(rows, i), word);
}

// Words for keys, equal where the keys are. src/pg/lower/plan/join_keys.cpp has the host's side. A
// mixed word is not negative, and so is no marker.
INLINE long mix_join_keys(const long a, const long b) { return mix_key(mix_key(0, a), b) >> 1; }

// The upper half of `pass` has the number of passes, and the lower the present one.
INLINE bool is_in_pass(const long key, const long pass) {
  return (uint)(mix_join_keys(key, 0) >> 24) % (uint)(pass >> 32) == (uint)pass;
}

INLINE long uuid_join_key(const uuid a) { return mix_join_keys(a.high, a.low); }

INLINE long numeric_join_key(const numeric a) {
  return (a.negative ? -a.magnitude.low : a.magnitude.low) *
         u128_power_of_ten(NUMERIC_MAX_SCALE - a.scale).low;
}

INLINE long text_join_key(const text a, bool* unsure) {
  ulong hash = 0;
  if (a.case_map == 0) {
    for (uint at = 0; at < a.size; at += 8)
      hash = mix_key(hash, first_bytes(text_word(a, at), a.size - at));
    return hash;
  }
  // Each mapped word is found from the text's start.
  *unsure |= a.size > 256;
  for (ulong at = 0, word; a.size <= 256 && (word = mapped_word(a, at)) != 0; at += 8)
    hash = mix_key(hash, word);
  return hash;
}

// The functions below turn a value into fields, and back; see src/pg/lower/plan/fields.cpp.
INLINE long long_of_field(const long word) { return word; }

INLINE long bool_field(const bool a, const long index) { return a; }

INLINE long double_field(const double a, const long index) { return as_long(a); }

INLINE double double_of_field(const long bits) { return as_double(bits); }

INLINE long numeric_field(const numeric a, const long index) {
  return index == 0 ? a.scale << 1 | a.negative : index == 1 ? a.magnitude.low : a.magnitude.high;
}

INLINE interval interval_of_fields(const long months, const long days, const long time) {
  return (interval){.months = months, .days = days, .time = time};
}
INLINE numeric numeric_of_fields(const long head, const long low, const long high) {
  const bool is_valid = (ulong)head <= 2 * NUMERIC_MAX_SCALE + 1;
  return (numeric){(u128){is_valid ? low : 0, is_valid ? high : 0}, is_valid ? head >> 1 : 0,
                   is_valid & head & 1};
}
INLINE uuid uuid_of_fields(const long high, const long low) { return (uuid){high, low}; }
