// Searches in the sets that src/pg/lower/sets.cpp makes of lists. A set is this header, a filter
// whose bits rule out most values at once, and sorted entries of two words each.

typedef struct {
  ulong entries;
  ulong filter_bits;
  ulong base;  // a key's bit is (key - base) >> shift
  ulong shift;
} set_header;

#define SET_HASH_FACTOR 0x9E3779B97F4A7C15UL

INLINE global const set_header* header_of_set(const table set) {
  return (global const set_header*)set.start;
}

INLINE global const ulong* entries_of_set(const table set) {
  return (global const ulong*)(header_of_set(set) + 1) + header_of_set(set)->filter_bits / 64;
}

// An empty set lets nothing pass.
INLINE bool passes_set_filter(const table set, const ulong key) {
  global const set_header* header = header_of_set(set);
  const ulong bit = (key - header->base) >> header->shift;
  const ulong word = ((global const ulong*)(header + 1))[(bit & (header->filter_bits - 1)) / 64];
  return (bit < header->filter_bits) & ((word >> bit % 64 & 1) != 0);
}

INLINE ulong set_hash(const ulong so_far, const ulong word) {
  return (rotate(so_far, 29UL) ^ word) * SET_HASH_FACTOR;
}

OUT_OF_LINE bool search_ranges(const long value, const table set) {
  global const long* range = (global const long*)entries_of_set(set);
  for (ulong count = header_of_set(set)->entries; count > 1; count -= count / 2) {
    range += range[count / 2 * 2] <= value ? count / 2 * 2 : 0;
  }
  return (value >= range[0]) & (value <= range[1]);
}

INLINE bool in_range_set(const long value, const table set) {
  const bool passes = passes_set_filter(set, value);
  // With a bit for each value, the filter is the answer.
  if (header_of_set(set)->shift == 0) return passes;
  return passes && search_ranges(value, set);
}

INLINE bool in_uuid_set(const uuid value, const table set) {
  if (!passes_set_filter(set, set_hash(set_hash(0, value.high), value.low))) return false;
  global const uuid* found = (global const uuid*)entries_of_set(set);
  for (ulong count = header_of_set(set)->entries; count > 1; count -= count / 2) {
    found += uuid_less(value, found[count / 2]) ? 0 : count / 2;
  }
  return uuid_equal(value, *found);
}

// An entry is the offset and size of a text that follows the entries.
OUT_OF_LINE bool search_text_set(TEXT_PARAMETERS(value), const table set, int* budget) {
  const text value = TEXT_FROM_PARAMETERS(value);
  if (value.case_map == 0) {
    ulong hash = 0;
    for (uint at = 0; at < value.size; at += 8)
      hash = set_hash(hash, first_bytes(text_word(value, at), value.size - at));
    if (!passes_set_filter(set, hash)) return false;
  }
  global const ulong* entries = entries_of_set(set);
  ulong end = header_of_set(set)->entries;
  const bytes characters = (bytes)(entries + 2 * end);
  for (ulong begin = 0; begin < end;) {
    const ulong middle = (begin + end) / 2;
    const text entry = {characters + entries[2 * middle], entries[2 * middle + 1]};
    if (!spend(budget, min(value.size, entry.size))) return false;
    const long order = text_compare(value, entry);
    if (order == 0) return true;
    if (order < 0) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return false;
}

INLINE bool in_text_set(const text value, const table set, int* budget) {
  return search_text_set(TEXT_ARGUMENTS(value), set, budget);
}

// The key is the low word of the number at the highest scale, so that 1.0 and 1.00 share it.
OUT_OF_LINE bool in_numeric_set(const numeric value, const table set) {
  const ulong key = value.magnitude.low * u128_power_of_ten(NUMERIC_MAX_SCALE - value.scale).low;
  if (!passes_set_filter(set, set_hash(0, rotate(value.negative ? -key : key, 32UL)))) return false;
  global const long* found = (global const long*)entries_of_set(set);
  for (ulong count = header_of_set(set)->entries; count > 1; count -= count / 2) {
    global const long* middle = found + count / 2 * 2;
    if (numeric_compare(value, numeric_of_words(middle[0], middle[1])) >= 0) found = middle;
  }
  return numeric_compare(value, numeric_of_words(found[0], found[1])) == 0;
}
