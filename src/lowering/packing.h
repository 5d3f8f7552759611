// A value as 64-bit words in a kernel, and as a Datum again on the host.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lowering/lowering.h"

namespace offload {

struct Packed {
  std::vector<NodeId> words;  // strict: null where the value is
  std::function<Datum(std::span<const int64_t>)> unpack;
  bool is_ordered = false;  // one word, which sorts as the value does
};

// Throws Declined for an inexact value. A text longer than `text_words` is unsure.
Packed pack(Graph& graph, NodeId value, Oid type, int text_words);

// Of a jsonb column or a path into one, as its kind and its text.
Packed pack_json(Lowering& lowering, Expr* value, int text_words);

}  // namespace offload
