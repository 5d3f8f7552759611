// Finding one text in another. A search that is turning quadratic gives up: each borrows steps from
// its task's budget (budget.cl), and is unsure if it uses them up.

#define TEXT_ABSENT UINT_MAX

#define SEARCH_STEP_WORK 2

INLINE int borrow_steps(const uint size, int* budget) {
  const int steps = min((int)(16 * size + 1024), *budget / SEARCH_STEP_WORK);
  *budget -= steps * SEARCH_STEP_WORK;
  return steps;
}

INLINE void return_steps(const int steps, bool* unsure, int* budget) {
  *unsure |= steps < 0;
  spend(budget, -steps * SEARCH_STEP_WORK);
}

// Where `needle` is in a text, in bytes. `begin` is TEXT_ABSENT if the needle is absent.
typedef struct {
  uint begin;
  uint end;
} text_match;

// Moves `*at` past the characters that it compared.
OUT_OF_LINE bool characters_follow(const text a, uint* at, const text needle) {
  for (uint in_needle = 0; in_needle < needle.size;) {
    if (*at >= a.size || text_next(a, at) != text_next(needle, &in_needle)) return false;
  }
  return true;
}

// `needle` must fit, and neither text have a case map.
INLINE bool bytes_follow(const text a, const uint at, const text needle) {
  return compare_bytes(text_slice(a, at, a.size), needle, needle.size) == 0;
}

OUT_OF_LINE text_match find_characters(const text a, const text needle, uint from, int* steps) {
  for (; from < a.size && *steps >= 0; utf8_next(a.start, &from)) {
    uint end = from;
    if (characters_follow(a, &end, needle)) return (text_match){from, min(end, a.size)};
    *steps -= end - from;
  }
  return (text_match){TEXT_ABSENT};
}

// Tries eight positions at once, by the needle's first and last bytes.
INLINE text_match find_bytes(const text a, const text needle, const uint from, int* steps) {
  const ulong first = EACH_BYTE * flip_letter(needle.start[0], needle.flipped);
  const ulong last = EACH_BYTE * flip_letter(needle.start[needle.size - 1], needle.flipped);
  const int positions = a.size - needle.size + 1;
  for (int at = from; at < positions; at += 8) {
    const ulong unlike = (text_word(a, at) ^ first) | (text_word(a, at + needle.size - 1) ^ last);
    ulong candidates = ZERO_BYTES(unlike);
    for (; candidates != 0; candidates &= candidates - 1) {
      const int begin = at + first_set_byte(candidates);
      if (begin >= positions) break;
      if (bytes_follow(a, begin, needle)) return (text_match){begin, begin + needle.size};
      *steps -= needle.size / 4;
      if (*steps < 0) return (text_match){TEXT_ABSENT};
    }
  }
  return (text_match){TEXT_ABSENT};
}

// The first match at or after byte `from`, of a needle that is not empty.
INLINE text_match text_find(const text a, const text needle, const uint from, int* steps) {
  if (either_is_mapped(a, needle)) return find_characters(a, needle, from, steps);
  return find_bytes(a, needle, from, steps);
}

INLINE bool text_starts_with(const text a, const text prefix) {
  uint at = 0;
  if (either_is_mapped(a, prefix)) return characters_follow(a, &at, prefix);
  return prefix.size <= a.size && bytes_follow(a, 0, prefix);
}

INLINE long text_position(const text a, const text needle, const bool utf8, bool* unsure,
                          int* budget) {
  if (needle.size == 0) return 1;
  int steps = borrow_steps(a.size, budget);
  const text_match match = text_find(a, needle, 0, &steps);
  return_steps(steps, unsure, budget);
  return match.begin == TEXT_ABSENT ? 0 : text_length(text_slice(a, 0, match.begin), utf8) + 1;
}

// Returns field `*number`, counting from 1. If there are fewer fields, the result is empty and
// `*number` is their count.
OUT_OF_LINE text find_field(TEXT_PARAMETERS(a), TEXT_PARAMETERS(separator), long* number,
                            int* steps) {
  const text a = TEXT_FROM_PARAMETERS(a), separator = TEXT_FROM_PARAMETERS(separator);
  uint begin = 0;
  for (long field = 1;; ++field) {
    const text_match match =
        separator.size == 0 ? (text_match){TEXT_ABSENT} : text_find(a, separator, begin, steps);
    if (field == *number) return text_slice(a, begin, min(match.begin, a.size));
    if (match.begin == TEXT_ABSENT) {
      *number = field;
      return text_slice(a, 0, 0);
    }
    begin = match.end;
  }
}

INLINE text text_split_part(const text a, const text separator, const long field, bool* unsure,
                            int* budget) {
  int steps = borrow_steps(a.size, budget);
  long number = field;
  text part = find_field(TEXT_ARGUMENTS(a), TEXT_ARGUMENTS(separator), &number, &steps);
  if (field < 0) {
    number += field + 1;
    part = find_field(TEXT_ARGUMENTS(a), TEXT_ARGUMENTS(separator), &number, &steps);
  }
  *unsure |= field == 0;
  return_steps(steps, unsure, budget);
  return part;
}

// Returns whether the character at byte `*at`, which moves past it, is one of `set`.
INLINE bool next_is_among(const text a, uint* at, const text set, const bool utf8, int* steps) {
  const uint character = next_character(a, at, utf8);
  for (uint in_set = 0; in_set < set.size && --*steps >= 0;) {
    if (next_character(set, &in_set, utf8) == character) return true;
  }
  return false;
}

INLINE text text_trim_start_of(const text a, const text set, const bool utf8, bool* unsure,
                               int* budget) {
  int steps = borrow_steps(a.size, budget);
  uint begin = 0;
  for (uint at = 0; at < a.size && next_is_among(a, &at, set, utf8, &steps);) begin = at;
  return_steps(steps, unsure, budget);
  return text_slice(a, min(begin, a.size), a.size);
}

INLINE text text_trim_end_of(const text a, const text set, const bool utf8, bool* unsure,
                             int* budget) {
  int steps = borrow_steps(a.size, budget);
  uint end = a.size;
  while (end > 0) {
    uint last = end - 1;
    while (utf8 && last > 0 && (a.start[last] & 0xC0) == 0x80) --last;
    uint at = last;
    if (!next_is_among(a, &at, set, utf8, &steps)) break;
    end = last;
  }
  return_steps(steps, unsure, budget);
  return text_slice(a, 0, end);
}

INLINE text text_trim_of(const text a, const text set, const bool utf8, bool* unsure, int* budget) {
  return text_trim_end_of(text_trim_start_of(a, set, utf8, unsure, budget), set, utf8, unsure,
                          budget);
}
