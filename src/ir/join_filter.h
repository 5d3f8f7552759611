#pragma once

#include <optional>

#include "ir/pipeline.h"

namespace offload {

// A column of the probe side that equals a word of each row that it matches. A filter of that
// word's values can then drop rows before they are looked up.
struct JoinFilter {
  NodeId column;
  std::optional<uint32_t> word;  // without a word, the column is the join's key
};

std::optional<JoinFilter> filter_of(const Pipeline& pipeline, uint32_t join);

}  // namespace offload
