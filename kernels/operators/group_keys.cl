// The key words of a group, which are equal exactly where the values are, and the way back.

INLINE long group_key(const long word, bool* unsure) {
  *unsure |= word == KEY_MASK;
  return word ^ KEY_MASK;
}

// A float's word sorts as its value does, and keeps 0 and -0 apart.
INLINE long float_word(const double a) { return a != a ? LONG_MAX : flip_negative(as_long(a)); }
INLINE long uuid_word(const uuid a, const long index) { return index == 0 ? a.high : a.low; }
INLINE long numeric_scale_word(const numeric a) { return a.scale; }
INLINE long interval_word(const interval a, const long index) {
  return index == 0 ? a.months : index == 1 ? a.days : a.time;
}

// An interval compares as its whole days, with 30 in a month, and the microseconds that are left.
INLINE long interval_key_word(const interval a, const long index) {
  const long rest = a.time % MICROSECONDS_PER_DAY;
  if (index == 1) return rest < 0 ? rest + MICROSECONDS_PER_DAY : rest;
  return wrapping_add(wrapping_add(wrapping_multiply(a.months, 30), a.days),
                      a.time / MICROSECONDS_PER_DAY - (rest < 0));
}

// The months and the days tell equal intervals apart.
INLINE long interval_spelling(const interval a) { return (ulong)a.months << 32 | (uint)a.days; }

INLINE interval interval_of_key(const long whole_days, const long rest, const long spelling) {
  const long months = spelling >> 32, days = (int)spelling;
  const long in_time = wrapping_subtract(whole_days, 30 * months + days);
  return (interval){months, days,
                    wrapping_add(wrapping_multiply(in_time, MICROSECONDS_PER_DAY), rest)};
}

// A text is `words` words and then a cell. One that fits those words lies in them, padded with
// zeros, which no text has, and its cell is null. The cell of a longer one is its address. The word
// before that is its extent, and the one before that its case map, if it has one.
#define HAS_CASE_MAP (1L << 40)

INLINE long long_text_word(const text a, const long index, const long words) {
  if (index == words - 1) return text_extent(a) | (a.case_map != 0 ? HAS_CASE_MAP : 0);
  return index == words - 2 ? (size_t)a.case_map : 0;
}

// text_key_word and text_key_cell are for a text that has no case map.
INLINE long text_key_word(const text a, const long index, const long words) {
  if (a.size > 8 * words) return long_text_word(a, index, words);
  return a.size > 8 * index ? first_bytes(text_word(a, 8 * index), a.size - 8 * index) : 0;
}

INLINE long text_key_cell(const text a, const long words, bool* unsure) {
  *unsure |= (a.size > MAX_TEXT_BYTES) | (a.case_map != 0);
  return a.size > 8 * words ? text_address(a) : NULL_CELL;
}

// Trailing spaces do not count in a char(n), so a short one is padded with them.
INLINE long padded_key_word(const text a, const long index, const long words, bool* unsure) {
  const uint taken = clamp((long)a.size - 8 * index, 0L, 8L);
  if (index == 0 && a.size > 8 * words) *unsure |= a.start[a.size - 1] == ' ';
  return text_key_word(a, index, words) | (taken == 8 ? 0 : ' ' * EACH_BYTE << 8 * taken);
}

INLINE long text_size_word(const text a) { return a.size; }

// The first byte is lowest.
INLINE uint utf8_bytes(const uint code_point, const uint size) {
  uint encoded = 0, rest = code_point;
  for (uint count = 1; count < size; ++count, rest >>= 6)
    encoded = encoded << 8 | 0x80 | (rest & 0x3F);
  return size == 1 ? code_point : encoded << 8 | (0xF00 >> size & 0xFF) | rest;
}

// Returns eight bytes of a text that has a case map, padded with zeros.
OUT_OF_LINE ulong mapped_word(const text a, const uint begin) {
  ulong word = 0;
  for (uint at = 0, written = 0; at < a.size && written < begin + 8;) {
    const uint code_point = text_next(a, &at);
    const uint size = utf8_size(code_point);
    if (written + size > begin) {
      const ulong encoded = utf8_bytes(code_point, size);
      word |= written < begin ? encoded >> 8 * (begin - written) : encoded << 8 * (written - begin);
    }
    written += size;
  }
  return word;
}

// mapped_key_cell and mapped_key_word are for a text that may have a case map.
INLINE long mapped_key_cell(const text a, const long words, bool* unsure) {
  if (a.case_map == 0) return text_key_cell(a, words, unsure);
  *unsure |= a.size > MAX_TEXT_BYTES;
  return mapped_word(a, 8 * words) != 0 ? text_address(a) : NULL_CELL;
}

INLINE long mapped_key_word(const text a, const long index, const long words, const long cell) {
  if (cell != NULL_CELL) return long_text_word(a, index, words);
  return a.case_map == 0 ? text_key_word(a, index, words) : mapped_word(a, 8 * index);
}

// primary_weights and text_of_sort_key take apart a sort key, which src/pg/lower/sort_keys.h
// describes.
INLINE text primary_weights(const text a) {
  uint end = 0;
  for (; end < a.size; end += 8) {
    const ulong word = text_word(a, end) ^ EACH_BYTE * SORT_KEY_SEPARATOR;
    const ulong found = ZERO_BYTES(word);
    if (found == 0) continue;
    end += first_set_byte(found);
    break;
  }
  return text_slice(a, 0, min(end, a.size));
}

INLINE text text_of_sort_key(const text a) {
  return text_slice(a, min(primary_weights(a).size + 1, a.size), a.size);
}

// text_of_padded_key and text_of_key read a key where it lies, among the words of its group.
INLINE text text_of_padded_key(const long address, const long size) {
  return (text){(bytes)(size_t)address, size};
}

INLINE text text_of_key(const long address, const long words) {
  global const ulong* key = (global const ulong*)(size_t)address;
  uint size = 0;
  for (uint word = 0; word < words; ++word) size += 8 - clz(key[word]) / 8;
  return text_of_padded_key(address, size);
}

// Returns the text of a jsonb value, given its kind and its text. Equal values print alike, unless
// a number in them has a fraction that ends with a zero.
INLINE text json_key_text(const text kind, const text printed, bool* unsure) {
  bool is_fraction = false;
  for (uint at = 0; kind.start[0] != 's' && at < printed.size; ++at) {
    const uchar next = at + 1 < printed.size ? printed.start[at + 1] : 0;
    const bool goes_on = (next >= '0') & (next <= '9');
    *unsure |= is_fraction & !goes_on & (printed.start[at] == '0');
    is_fraction = goes_on & (is_fraction | (printed.start[at] == '.'));
  }
  return printed;
}
