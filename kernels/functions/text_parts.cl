// Lengths and parts of text. Where `utf8` is false, the encoding has one byte for each character.

INLINE uint next_character(const text a, uint* at, const bool utf8) {
  return utf8 ? text_next(a, at) : flip_letter(a.start[(*at)++], a.flipped);
}

INLINE long text_length(const text a, const bool utf8) {
  uint length = a.size;
  for (uint at = 0; utf8 && at < a.size; at += 8) {
    const ulong word = first_bytes(stored_word(a.start, at), a.size - at);
    const ulong continuation_bytes = word & ~(word << 1) & HIGH_BITS;
    length -= popcount(continuation_bytes);
  }
  return length;
}

INLINE long text_octet_length(const text a) {
  if (a.case_map == 0) return a.size;
  uint size = 0;
  for (uint at = 0; at < a.size;) size += utf8_size(text_next(a, &at));
  return size;
}

INLINE long text_first_code(const text a, const bool utf8) {
  uint at = 0;
  return a.size == 0 ? 0 : next_character(a, &at, utf8);
}

// The byte that is `count` characters after byte `at`, or the end if that comes first.
INLINE uint skip_characters(const text a, uint at, long count, const bool utf8) {
  if (count >= a.size - at) return a.size;
  if (!utf8) return at + max(count, 0L);
  while (count > 0 && at < a.size) {
    const uint ascii = min((long)first_set_byte(stored_word(a.start, at) & HIGH_BITS), count);
    at += ascii;
    count -= max(ascii, 1U);
    if (ascii == 0) utf8_next(a.start, &at);
  }
  return min(at, a.size);
}

INLINE text text_substring_from(const text a, const long first, const bool utf8) {
  return text_slice(a, skip_characters(a, 0, first - 1, utf8), a.size);
}

// Positions before the first character use up the length too.
INLINE text text_substring(const text a, const long first, const long length, const bool utf8,
                           bool* unsure) {
  *unsure |= length < 0;
  const uint begin = skip_characters(a, 0, first - 1, utf8);
  return text_slice(a, begin, skip_characters(a, begin, length + min(first - 1, 0L), utf8));
}

INLINE text text_left(const text a, const long count, const bool utf8) {
  const long kept = count < 0 ? text_length(a, utf8) + count : count;
  return text_slice(a, 0, skip_characters(a, 0, kept, utf8));
}

// PostgreSQL negates a negative count, so its answer for the lowest integer rests on an overflow.
INLINE text text_right(const text a, const long count, const bool utf8, bool* unsure) {
  *unsure |= count == INT_MIN;
  const long dropped = count < 0 ? -count : text_length(a, utf8) - count;
  return text_slice(a, skip_characters(a, 0, dropped, utf8), a.size);
}

INLINE text text_trim_start(const text a) {
  uint begin = 0;
  while (begin < a.size && a.start[begin] == ' ') ++begin;
  return text_slice(a, begin, a.size);
}

INLINE text text_trim(const text a) { return text_trim_end(text_trim_start(a)); }
