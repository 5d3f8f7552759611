// A whole plan as a device runs it: steps, each of which adds rows to a relation.
#pragma once

#include <optional>
#include <vector>

#include "common/kernel_structs.h"
#include "ir/pipeline.h"

namespace offload {

using RelationId = uint32_t;
using WindowPlan = kernel::window_plan;

struct RelationPlan {
  RowLayout layout;
  uint64_t expected_rows = 0;
  TopOrder top;
  // The rows are returned in the order of this many words at their end, as far as the device can.
  uint32_t sort_words = 0;
  // The position of the relation's window among the program's windows. The rows then end with a
  // group's sums and maxima, but are no groups.
  std::optional<uint32_t> window;
};

// A relation's rows by one of their words. It is built when a step first probes it.
struct IndexKey {
  RelationId relation = 0;
  uint32_t word = 0;
  auto operator<=>(const IndexKey&) const = default;
};

struct Step {
  Pipeline pipeline;
  std::optional<RelationId> source;  // without a source, the backend supplies tables
  std::vector<IndexKey> probes;      // one for each of the pipeline's joins
  std::optional<RelationId> target;  // without a target, the backend gets the positions of rows
};

// A step comes after all those that fill the relations that it reads.
struct Program {
  std::vector<RelationPlan> relations;
  std::vector<WindowPlan> windows;
  std::vector<Step> steps;
};

}  // namespace offload
