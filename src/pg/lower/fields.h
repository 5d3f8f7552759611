// A value as words in a row of a join's table, and back. A text has words of its own.
#pragma once

#include <functional>

#include "pg/lower/lowering.h"

namespace offload {

// 0 for a form that cannot be stored.
size_t field_words(Type form);
std::vector<NodeId> to_field_words(Graph& graph, NodeId value);
NodeId from_field_words(Graph& graph, Type form, const std::vector<NodeId>& words);

// `encode` makes a word that is never null of each of the text's two parts.
void add_text_field(Graph& graph, RowSink& rows, NodeId text,
                    const std::function<NodeId(NodeId)>& encode);

}  // namespace offload
