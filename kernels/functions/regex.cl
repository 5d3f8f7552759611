// Searches a text with a deterministic automaton that src/pg/lower/functions/regex_table.cpp made.

// A state is the index of its row of transitions. The first rows end the search.
#define REGEX_MATCH_ROW 1
#define REGEX_UNSURE_ROW 2

typedef struct {
  uint initial;
  uint colours;
  uint end_colour;
  uint colour_table_at;
  ushort ascii_colours[128];
} regex_header;

OUT_OF_LINE bool run_automaton(TEXT_PARAMETERS(a), const table regex, bool* unsure) {
  const text a = TEXT_FROM_PARAMETERS(a);
  global const regex_header* header = (global const regex_header*)regex.start;
  global const ushort* transitions = (global const ushort*)(header + 1);
  const bytes colour_table = regex.start + header->colour_table_at;
  const uint unsure_state = REGEX_UNSURE_ROW * header->colours;
  // A stored byte below plain_end is the character itself.
  const uint plain_end = (a.flipped == 0) & (a.case_map == 0) ? 0x80 : 0;

  uint state = header->initial;
  for (uint at = 0; at < a.size && state > unsure_state;) {
    const uint lead = a.start[at];
    if (lead < plain_end) {
      state = transitions[state + header->ascii_colours[lead]];
      ++at;
    } else {
      state = transitions[state + code_point_entry(colour_table, text_next(a, &at))];
    }
  }
  state = transitions[state + header->end_colour];
  *unsure |= state == unsure_state;
  return state == REGEX_MATCH_ROW * header->colours;
}

INLINE bool regex_search(const text a, const table regex, bool* unsure) {
  return run_automaton(TEXT_ARGUMENTS(a), regex, unsure);
}
