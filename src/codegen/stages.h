// Decides in which order and in which groups a kernel evaluates its conditions.
#pragma once

#include <vector>

#include "expression/pipeline.h"

namespace offload {

// A boolean node that depends on one text column alone. Where the column has a dictionary, it is
// evaluated once for each entry instead of once for each row.
struct TextTest {
  NodeId node;
  NodeId column;
};

// Conditions that are evaluated together, for the rows that earlier stages kept.
struct Stage {
  std::vector<NodeId> conditions;
  std::vector<NodeId> inputs;   // columns, fields and text tests
  bool is_float_chain = false;  // short, free of calls and text, and with inexact floats in it
  // If set, the stage probes that join's table, and its conditions are what makes a match.
  std::optional<uint32_t> join;
};

// Some of the sink's words. Those that are plain arithmetic are apart, so that they vectorise.
struct SinkPart {
  std::vector<size_t> positions;
  std::vector<NodeId> inputs;
};

struct StagePlan {
  std::vector<TextTest> tests;
  std::vector<Stage> stages;
  std::vector<SinkPart> sink_parts;
  std::vector<NodeId> columns;
};

StagePlan plan_stages(const Pipeline& pipeline);

}  // namespace offload
