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
  std::vector<NodeId> inputs;   // columns and text tests
  bool is_float_chain = false;  // short, free of calls and text, and with inexact floats in it
};

struct StagePlan {
  std::vector<TextTest> tests;
  std::vector<Stage> stages;
  std::vector<NodeId> sink_inputs;
  std::vector<NodeId> columns;
};

StagePlan plan_stages(const Pipeline& pipeline);

}  // namespace offload
