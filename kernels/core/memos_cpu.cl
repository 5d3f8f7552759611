// A CPU fills a memo as it meets the dictionary's entries, and keeps integers there too. Where a
// column has no memo, each selected row is computed by itself.

// Integers are scrambled, since the extremes that stand for null and unsure are common in keys and
// ranks.
#define NOT_COMPUTED (UNSURE_CELL + 1)
#define MEMO_MASK 0x2545F4914F6CDD1DL

INLINE long pack_integer(const long value, const bool null, const bool unsure) {
  return encode_cell(value ^ MEMO_MASK, null, unsure);
}

INLINE integer_cell unpack_integer(const long packed) {
  return (integer_cell){packed ^ MEMO_MASK, packed == NULL_CELL, packed == UNSURE_CELL};
}

OUT_OF_LINE void clear_memo(long* memo, const text_column column) {
  for (uint entry = 0; has_memo(column) && entry < column.entries; ++entry)
    memo[entry] = NOT_COMPUTED;
}

// Gives each selected row's entry, which all of a column's memos then go by.
OUT_OF_LINE void unpack_entries(const text_column column, const selection* rows,
                                long* restrict entries) {
  if (column.width != 0) {
    unpack_integers((integer_column){.codes = column.codes, .width = column.width}, rows, entries);
    return;
  }
  const size_t count = rows->count;
  IN_LANES for (size_t i = 0; i < count; ++i) entries[i] = selected_row(rows, i);
}

// Gives what the memo has for each entry, and says whether that is everything.
OUT_OF_LINE bool recall_memo(const long* restrict memo, const text_column column,
                             const long* restrict entries, const size_t count,
                             long* restrict values) {
  if (!has_memo(column)) return false;
  ONE_BY_ONE for (size_t i = 0; i < count; ++i) values[i] = memo[entries[i]];
  ulong is_missing = 0;
  IN_LANES for (size_t i = 0; i < count; ++i) is_missing |= values[i] == NOT_COMPUTED;
  return !is_missing;
}

// Selected rows whose value is to be computed, one for each entry that the memo lacks.
typedef struct {
  ushort rows[BLOCK_ROWS + 4];
  uint count;
} missing_rows;

OUT_OF_LINE void list_missing(long* restrict memo, const text_column column,
                              const long* restrict entries, const size_t count,
                              missing_rows* restrict missing) {
  size_t listed = 0;
  if (!has_memo(column)) {
    IN_LANES for (; listed < count; ++listed) missing->rows[listed] = listed;
  } else if (8 * column.entries < count) {
    for (size_t i = 0; i < count; ++i) {
      if (memo[entries[i]] != NOT_COMPUTED) continue;
      ++memo[entries[i]];
      missing->rows[listed++] = i;
    }
  } else {
    // A large dictionary would make the branch hard to predict.
    DECLARE_FLAGS(is_missing, BLOCK_ROWS);
    for (size_t i = 0; i < count; ++i)
      memo[entries[i]] += is_missing[i] = memo[entries[i]] == NOT_COMPUTED;
    listed = list_flagged(is_missing, count, missing->rows);
  }
  missing->count = listed;
}

// Asks for the text of a row further on in the list, since the texts may lie far apart.
INLINE void prefetch_text(const text_column column, const long* entries,
                          const missing_rows* missing, const size_t at) {
  const size_t entry =
      entries[missing->rows[min(at + PREFETCHED_ROWS, (size_t)missing->count - 1)]];
  const text later = text_entry(column, entry).value;
  PREFETCH(later.start);
  PREFETCH(later.start + later.size);
}

INLINE long* place_of_value(long* memo, const text_column column, const long* entries, long* values,
                            const size_t row) {
  return has_memo(column) ? memo + entries[row] : values + row;
}

OUT_OF_LINE void fill_missing(long* memo, const text_column column, const long* entries,
                              const missing_rows* missing, long* values, const long value) {
  const size_t count = missing->count;
  if (has_memo(column)) {
    ONE_BY_ONE for (size_t at = 0; at < count; ++at) memo[entries[missing->rows[at]]] = value;
  } else {
    IN_LANES for (size_t i = 0; i < count; ++i) values[i] = value;
  }
}

// `screen` is a statement that may take rows off `missing`. They have an empty text's value.
#define UNPACK_MEMO(memo, compute, column, entries, rows, values, is_screened, screen) \
  if (!recall_memo(memo, column, entries, rows.count, values)) {                       \
    missing_rows missing;                                                              \
    list_missing(memo, column, entries, rows.count, &missing);                         \
    if (is_screened) {                                                                 \
      fill_missing(memo, column, entries, &missing, values,                            \
                   compute(arguments, &budget, (text_cell){{column.characters}}));     \
      screen;                                                                          \
    }                                                                                  \
    for (size_t at = 0, end = missing.count; at < end; ++at) {                         \
      prefetch_text(column, entries, &missing, at);                                    \
      *place_of_value(memo, column, entries, values, missing.rows[at]) =               \
          compute(arguments, &budget, text_entry(column, entries[missing.rows[at]]));  \
    }                                                                                  \
    recall_memo(memo, column, entries, rows.count, values);                            \
  }
