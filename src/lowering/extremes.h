// min and max. A group can keep the greatest of only one word, so the rest of a wider value is a
// hidden key, and PostgreSQL's final step compares the winners of those groups.
#pragma once

#include "lowering/grouping.h"

namespace offload {

// `text_words` is the room for a text.
OutputReader lower_extreme(SinkBuilder& sink, NodeId input, const Aggref* aggregate,
                           bool is_minimum, int text_words);

// Whether each distinct input makes a group, which the planner must then allow for.
bool groups_by_input(const Aggref* aggregate, int text_words);

}  // namespace offload
