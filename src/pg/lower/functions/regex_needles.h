#pragma once

#include "pg/lower/functions/regex_dfa.h"
#include "pg/lower/functions/text_screen.h"

namespace offload {

// Returns some strings of ASCII characters without which no text matches.
std::vector<Needle> required_needles(const RegexNfa& nfa, const RegexDfa& dfa);

}  // namespace offload
