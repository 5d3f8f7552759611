// Makes PostgreSQL's automaton deterministic, so that a character costs one table lookup.
#pragma once

#include <cstdint>
#include <vector>

#include "pg/lower/functions/regex_nfa.h"

namespace offload {

inline constexpr size_t kMaxRegexStates = 4096;
// The limit on the number of states times the number of colours.
inline constexpr size_t kMaxRegexTransitions = size_t{1} << 16;

// The first rows end the search, as kernels/functions/regex.cl expects.
enum RegexVerdict : size_t { kRegexNoMatch, kRegexMatch, kRegexUnsure, kRegexVerdicts };

// A state is the index in `transitions` of its row, which has a next state for each colour.
struct RegexDfa {
  uint16_t initial;  // the state after the beginning of the text has been read
  std::vector<uint16_t> transitions;
};

// Throws Declined past the limits.
RegexDfa determinise(const RegexNfa& nfa);

}  // namespace offload
