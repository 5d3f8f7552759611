#pragma once

#include <vector>

#include "expression/graph.h"

namespace offload {

struct Condition {
  NodeId node;
  // It must not be evaluated before the conditions ahead of it, which hide rows from the user.
  bool keeps_place = false;
};

// What one kernel does with each row.
struct Pipeline {
  Graph graph;
  // In the order of PostgreSQL's own scan. The first that is not true gives the row its verdict.
  std::vector<Condition> conditions;
};

}  // namespace offload
