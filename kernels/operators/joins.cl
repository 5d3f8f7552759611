// Probing a join's table: a list of rows (rows.cl), each a key word and then fields, and an index.
// Row 0 stands for no match, and has only nulls.
//
// The index is a header, a slot for each key with its first row, and a link from each row to the
// next with the same key. Dense keys are their own slot numbers.

typedef struct {
  long lowest;
  ulong seed;  // is secret, so that nobody can choose keys that collide
  uint slots;
  uint is_dense;
  uint words;
  uint fans_out;  // some key has several rows
} join_header;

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

INLINE uint home_slot(const join_header header, const long key) {
  return mix_key(mix_key(header.seed, key), 0) & (header.slots - 1);
}

INLINE uint first_entry(const join_table table, const long key, const bool null) {
  if (table.header.is_dense) {
    const ulong slot = (ulong)key - table.header.lowest;
    const bool is_inside = (slot < table.header.slots) & !null;
    return table.heads[is_inside ? slot : 0] & -(uint)is_inside;
  }
  if (null) return 0;
  for (uint slot = home_slot(table.header, key);; slot = (slot + 1) & (table.header.slots - 1)) {
    const uint entry = table.heads[slot];
    if (entry == 0 || table.rows[(ulong)entry * table.header.words] == key) return entry;
  }
}

INLINE uint next_entry(const join_table table, const uint entry) {
  return table.header.fans_out ? table.heads[(ulong)table.header.slots + entry] : 0;
}

INLINE long field_at(const join_table table, const uint entry, const uint word) {
  return table.rows[(ulong)entry * table.header.words + word];
}

INLINE integer_cell integer_field(const long cell) {
  return (integer_cell){cell, cell == NULL_CELL, cell == UNSURE_CELL};
}

INLINE text_cell text_field(const join_table table, const long cell) {
  const ulong place = is_marker(cell) ? 0 : cell;
  return (text_cell){(text){table.heap + (place >> 32), place}, cell == NULL_CELL,
                     cell == UNSURE_CELL};
}

// A text's word comes after all others, so it is counted from the row's end.
INLINE text_cell text_field_at(const join_table table, const uint entry, const uint from_end) {
  return text_field(table, field_at(table, entry, table.header.words - 1 - from_end));
}

// A CPU looks up a block's keys together, a step of each at a time. No read then waits for another
// or for a mispredicted branch, so that many cache misses overlap. Only rows with the verdict KEEP
// have a key. Here and below, `entries` is by position in the block.
OUT_OF_LINE void find_first_entries(const join_table table, const long* restrict keys,
                                    const selection* rows, uint* restrict entries) {
  const size_t count = rows->count;
  // The word after the last slot is row 0's link, which is 0.
  const uint nowhere = table.header.slots;
  uint slots[BLOCK_ROWS];
  if (table.header.is_dense) {
    IN_LANES for (size_t i = 0; i < count; ++i) {
      const ulong slot = (ulong)keys[i] - table.header.lowest;
      slots[i] = (rows->verdicts[i] == KEEP) & (slot < nowhere) ? slot : nowhere;
    }
  } else {
    IN_LANES for (size_t i = 0; i < count; ++i) slots[i] =
        rows->verdicts[i] == KEEP ? home_slot(table.header, keys[i]) : nowhere;
  }
  ONE_BY_ONE for (size_t i = 0; i < count; ++i) entries[selected_position(rows, i)] =
      table.heads[slots[i]];
  if (table.header.is_dense) return;

  ushort open[BLOCK_ROWS];  // rows whose entry may be another key's
  for (size_t i = 0; i < count; ++i) open[i] = i;
  for (size_t left = count; left > 0;) {
    size_t taken = 0;
    for (size_t at = 0; at < left; ++at) {
      const uint i = open[taken] = open[at];
      taken += entries[selected_position(rows, i)] != 0;
    }
    long found[BLOCK_ROWS];
    ONE_BY_ONE for (size_t at = 0; at < taken; ++at) found[at] =
        field_at(table, entries[selected_position(rows, open[at])], 0);
    left = 0;
    for (size_t at = 0; at < taken; ++at) {
      const uint i = open[left] = open[at];
      left += found[at] != keys[i];
    }
    for (size_t at = 0; at < left; ++at) {
      const uint i = open[at];
      slots[i] = (slots[i] + 1) & (table.header.slots - 1);
      entries[selected_position(rows, i)] = table.heads[slots[i]];
    }
  }
}

OUT_OF_LINE void unpack_fields(global const ulong* first, const uint words, const uint* entries,
                               const selection* rows, long* restrict values) {
  ONE_BY_ONE for (size_t i = 0; i < rows->count; ++i) values[i] =
      first[(ulong)entries[selected_position(rows, i)] * words];
}

// Words for keys, equal where the keys are.
INLINE long mix_join_keys(const long a, const long b) { return mix_key(mix_key(0, a), b); }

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

// A value as fields, and back; see src/pg/lower/fields.cpp.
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
