// LIKE. ILIKE is the same on lower() of both sides.

// The bytes that eight aligned words hold, with a bit to spare for the end.
#define MAX_SCREENED_BYTES 56
#define MAX_SCREENED_PIECES 4U

// The first byte from `at` on where the symbol at `in_pattern` could match.
INLINE uint next_chance(const text a, uint at, const text pattern, const uint in_pattern) {
  const uint symbol = flip_letter(pattern.start[in_pattern], pattern.flipped);
  if (either_is_mapped(a, pattern) || symbol == '%' || symbol == '_' || symbol == '\\') return at;
  for (; at < a.size; at += 8) {
    const ulong found = ZERO_BYTES(text_word(a, at) ^ EACH_BYTE * symbol);
    if (found != 0) return at + first_set_byte(found);
  }
  return at;
}

// After a mismatch only the latest % needs to take one more character.
INLINE bool match_symbols(const text a, const text pattern, const bool utf8, int* steps) {
  uint at = 0, in_pattern = 0;
  uint retry_at = 0, after_percent = TEXT_ABSENT;
  while (at < a.size) {
    if (--*steps < 0) return false;
    if (in_pattern < pattern.size) {
      const uint symbol = next_character(pattern, &in_pattern, utf8);
      if (symbol == '%') {
        if (in_pattern == pattern.size) return true;
        after_percent = in_pattern;
        at = retry_at = next_chance(a, at, pattern, after_percent);
        continue;
      }
      const uint wanted = symbol == '\\' ? next_character(pattern, &in_pattern, utf8) : symbol;
      if (next_character(a, &at, utf8) == wanted || symbol == '_') continue;
    }
    if (after_percent == TEXT_ABSENT) return false;
    next_character(a, &retry_at, utf8);
    at = retry_at = next_chance(a, retry_at, pattern, after_percent);
    in_pattern = after_percent;
  }
  while (in_pattern < pattern.size && pattern.start[in_pattern] == '%' && --*steps >= 0)
    ++in_pattern;
  return in_pattern >= pattern.size;
}

OUT_OF_LINE bool match_any_pattern(const text a, const text pattern, const bool utf8, bool* unsure,
                                   int* budget) {
  int steps = borrow_steps(a.size + pattern.size, budget);
  const bool matches = match_symbols(a, pattern, utf8, &steps);
  return_steps(steps, unsure, budget);
  return matches;
}

// A pattern that ends in an escape is an error, but only if PostgreSQL's matcher gets that far.
INLINE bool text_like(const text a, const text pattern, const bool utf8, bool* unsure,
                      int* budget) {
  uint escapes = 0;
  while (escapes < pattern.size && pattern.start[pattern.size - 1 - escapes] == '\\') ++escapes;
  *unsure |= escapes % 2 != 0;
  return match_any_pattern(a, pattern, utf8, unsure, budget);
}

INLINE text pattern_part(const table prepared, const uint part) {
  global const uint* offsets = (global const uint*)prepared.start + 1;
  return (text){prepared.start + offsets[part], offsets[part + 1] - offsets[part]};
}

// Rules out most short texts by the first and last bytes of the inner pieces. The test has no
// branch that depends on the text, since mispredictions are most of what a search costs on a CPU.
INLINE bool may_hold_pieces(const text a, const table prepared, const uint pieces) {
  const uint skew = (size_t)a.start % 8;
  const ulong8 words = vload8(0, (global const ulong*)(a.start - skew));
  const uchar ignored = a.flipped == 0 ? 0 : ASCII_CASE_BIT;
  ulong allowed = ULONG_MAX << skew;  // where the next piece may start
  for (uint index = 2; index < min(pieces, 2 + MAX_SCREENED_PIECES); ++index) {
    const text piece = pattern_part(prepared, index);
    const ulong starts =
        allowed & zero_positions(unlike(words, piece.start[0], ignored)) &
        zero_positions(unlike(words, piece.start[piece.size - 1], ignored)) >> (piece.size - 1);
    allowed = (starts | -starts) << piece.size;
  }
  return (allowed >> (skew + a.size) & 1) != 0;
}

// Matches a pattern that src/pg/lower/functions/like.cpp has split at each %. The first piece must
// start the text, the last must end it, and the others are found in order between them. The caller
// has checked the first.
OUT_OF_LINE bool match_pieces(TEXT_PARAMETERS(a), const table prepared, const bool utf8,
                              bool* unsure, int* budget) {
  const text a = TEXT_FROM_PARAMETERS(a);
  const uint pieces = *(global const uint*)prepared.start;
  if (pieces == 0 || a.case_map != 0) {
    return match_any_pattern(a, pattern_part(prepared, 0), utf8, unsure, budget);
  }
  const text head = pattern_part(prepared, 1);
  if (pieces == 1) return head.size == a.size;
  const text tail = pattern_part(prepared, pieces);
  if (head.size + tail.size > a.size || !bytes_follow(a, a.size - tail.size, tail)) return false;
  if (pieces == 2) return true;

  const text rest = text_slice(a, 0, a.size - tail.size);

  int steps = borrow_steps(a.size, budget);
  uint at = head.size;
  for (uint piece = 2; piece < pieces && at != TEXT_ABSENT; ++piece) {
    const text_match match = find_bytes(rest, pattern_part(prepared, piece), at, &steps);
    at = match.begin == TEXT_ABSENT ? TEXT_ABSENT : match.end;
  }
  return_steps(steps, unsure, budget);
  return at != TEXT_ABSENT;
}

// Most texts are ruled out here, without a call.
INLINE bool text_like_prepared(const text a, const table prepared, const bool utf8, bool* unsure,
                               int* budget) {
  const uint pieces = *(global const uint*)prepared.start;
  if (pieces != 0 && a.case_map == 0) {
    const text head = pattern_part(prepared, 1);
    if (head.size != 0 && (head.size > a.size || !bytes_follow(a, 0, head))) return false;
#ifndef GPU_SHAPE
    if (pieces > 2 && a.size <= MAX_SCREENED_BYTES && !may_hold_pieces(a, prepared, pieces))
      return false;
#endif
  }
  return match_pieces(TEXT_ARGUMENTS(a), prepared, utf8, unsure, budget);
}
