// LIKE. ILIKE is the same on lower() of both sides.

// After a mismatch only the latest % needs to take one more character.
static bool __attribute__((noinline))
match_any_pattern(const text a, const text pattern, const bool utf8, bool* unsure) {
  uint at = 0, in_pattern = 0;
  uint retry_at = 0, after_percent = TEXT_ABSENT;
  for (int budget = search_budget(a) + pattern.size; at < a.size; --budget) {
    if (budget < 0) {
      *unsure = true;
      return false;
    }
    if (in_pattern < pattern.size) {
      const uint symbol = next_character(pattern, &in_pattern, utf8);
      if (symbol == '%') {
        if (in_pattern == pattern.size) return true;
        after_percent = in_pattern;
        retry_at = at;
        continue;
      }
      const uint wanted = symbol == '\\' ? next_character(pattern, &in_pattern, utf8) : symbol;
      if (next_character(a, &at, utf8) == wanted || symbol == '_') continue;
    }
    if (after_percent == TEXT_ABSENT) return false;
    next_character(a, &retry_at, utf8);
    at = retry_at;
    in_pattern = after_percent;
  }
  while (in_pattern < pattern.size && pattern.start[in_pattern] == '%') ++in_pattern;
  return in_pattern >= pattern.size;
}

// A pattern that ends in an escape is an error, but only if PostgreSQL's matcher gets that far.
INLINE bool text_like(const text a, const text pattern, const bool utf8, bool* unsure) {
  uint escapes = 0;
  while (escapes < pattern.size && pattern.start[pattern.size - 1 - escapes] == '\\') ++escapes;
  *unsure |= escapes % 2 != 0;
  return match_any_pattern(a, pattern, utf8, unsure);
}

INLINE text pattern_part(const table prepared, const uint part) {
  global const uint* offsets = (global const uint*)prepared.start + 1;
  return (text){prepared.start + offsets[part], offsets[part + 1] - offsets[part]};
}

// For a pattern that src/lowering/functions/like.cpp has split at each %. The first piece must
// start the text, the last must end it, and the others are found in order between them.
INLINE bool text_like_prepared(const text a, const table prepared, const bool utf8, bool* unsure) {
  const uint pieces = *(global const uint*)prepared.start;
  if (pieces == 0 || a.case_map != 0) {
    return match_any_pattern(a, pattern_part(prepared, 0), utf8, unsure);
  }
  const text head = pattern_part(prepared, 1);
  if (head.size > a.size || !bytes_follow(a, 0, head)) return false;
  if (pieces == 1) return head.size == a.size;
  const text tail = pattern_part(prepared, pieces);
  if (head.size + tail.size > a.size || !bytes_follow(a, a.size - tail.size, tail)) return false;

  const text rest = text_slice(a, 0, a.size - tail.size);
  int budget = search_budget(a);
  for (uint piece = 2, at = head.size; piece < pieces; ++piece) {
    const text_match match = find_bytes(rest, pattern_part(prepared, piece), at, &budget);
    if (match.begin == TEXT_ABSENT) {
      *unsure |= budget < 0;
      return false;
    }
    at = match.end;
  }
  return true;
}
