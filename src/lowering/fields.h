// A value as words in a row of a join's table, and back. A text is not among them.
#pragma once

#include "lowering/lowering.h"

namespace offload {

// 0 for a form that cannot be stored.
size_t field_words(Type form);
std::vector<NodeId> to_field_words(Graph& graph, NodeId value);
NodeId from_field_words(Graph& graph, Type form, const std::vector<NodeId>& words);

}  // namespace offload
