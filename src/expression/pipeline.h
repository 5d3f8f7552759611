#pragma once

#include <optional>
#include <vector>

#include "expression/graph.h"
#include "support/group_shape.h"

namespace offload {

struct Condition {
  NodeId node;
  // It must not be evaluated before the conditions ahead of it, which hide rows from the user.
  bool keeps_place = false;
};

// What a kept row adds to its group: a node for each word, none of them ever null.
struct GroupSink {
  std::vector<NodeId> keys;
  std::vector<NodeId> sums;
  std::vector<NodeId> maxima;
  std::vector<NodeId> float_sums;

  // The first key only has the others' null flags.
  [[nodiscard]] bool has_one_group() const { return keys.size() == 1; }

  [[nodiscard]] std::vector<NodeId> words() const {
    std::vector<NodeId> all;
    for (const auto* kind : {&keys, &sums, &maxima, &float_sums})
      all.insert(all.end(), kind->begin(), kind->end());
    return all;
  }

  [[nodiscard]] GroupShape shape() const {
    GroupShape ends{static_cast<uint32_t>(keys.size())};
    ends.sums = ends.keys + sums.size();
    ends.maxima = ends.sums + maxima.size();
    ends.words = ends.maxima + float_sums.size();
    return ends;
  }
};

// What one kernel does with each row.
struct Pipeline {
  Graph graph;
  // In the order of PostgreSQL's own scan. The first that is not true gives the row its verdict.
  std::vector<Condition> conditions;
  // Without one, the kernel returns the positions of the rows that it keeps.
  std::optional<GroupSink> sink;
};

}  // namespace offload
