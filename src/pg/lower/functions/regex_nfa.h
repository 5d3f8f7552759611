// The automaton that PostgreSQL compiles from a pattern, copied out of its private structures.
// Borrowing it spares a second parser and keeps the dialect exact.
#pragma once

#include <string_view>
#include <vector>

#include "pg/compat/base.h"

namespace offload {

// A colour is a set of characters that the pattern does not tell apart. The automaton reads
// `begin_colour`, the colours of a text's characters and `end_colour`, and has found a match as
// soon as it reaches `final`.
struct RegexNfa {
  struct Arc {
    int colour;
    int target;
  };

  struct State {
    std::vector<Arc> arcs;
    // The states after any character. The two ends of a text are not characters.
    std::vector<int> after_any_character;
    std::vector<int> after_lookaround;  // the states after a lookaround, which reads nothing
  };

  // The code points from `first` up to the next run's.
  struct Run {
    char32_t first;
    int colour;
  };

  std::vector<State> states;
  int initial;
  int final;
  int colours;
  int begin_colour;
  int end_colour;
  // The colour of the characters that were not looked up. No arc has it.
  int unknown_colour;
  std::vector<Run> runs;
  std::vector<int> high_colours;  // all that a character which was not looked up can really have
  // An automaton with back-references or lookaround is not exact: it also accepts texts that do not
  // match.
  bool exact;
};

// The flags of `~`, and of `~*`.
int regex_flags(bool ignore_case);
// The flags of regexp_like with these option letters. Throws Declined for one that is unfamiliar.
int regex_flags_of_letters(std::string_view letters);

// Throws PostgreSQL's error if the pattern is invalid.
RegexNfa compile_regex(Datum pattern, int flags, Oid collation);

}  // namespace offload
