// What one kernel does with each row of its source: conditions, then joins, then a sink.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "ir/join_kind.h"
#include "ir/row_layout.h"

namespace offload {

inline constexpr uint32_t kMaxJoins = 8;
// This number stands for the join of a field that is read from the pipeline's source.
inline constexpr uint32_t kSource = kMaxJoins;

// A kernel counts the rows into and out of each join, and then those into its sink.
inline constexpr uint32_t kRowCounters = 2 * kMaxJoins + 2;

struct Condition {
  NodeId node;
  // If set, the condition must not be evaluated before the conditions ahead of it, which hide rows
  // from the user.
  bool keeps_place = false;
};

// What a row adds to its group: a node for each word, none of them ever null.
struct GroupSink {
  std::vector<NodeId> keys;
  std::vector<NodeId> sums;
  std::vector<NodeId> maxima;
  WordSet texts;  // the keys that are a text's cell; see kernels/operators/group_keys.cl

  [[nodiscard]] bool has_one_group() const { return keys.size() == 1; }
  [[nodiscard]] GroupShape shape() const {
    GroupShape ends{static_cast<uint32_t>(keys.size())};
    ends.sums = ends.keys + sums.size();
    ends.words = ends.sums + maxima.size();
    return ends;
  }
};

// The row that is appended to a relation. No word is ever null.
struct RowSink {
  std::vector<NodeId> words;
  // The word of a text is its address. Its bytes are copied, for which each has an extent.
  WordSet texts;
  std::vector<NodeId> text_extents;
};

// Looks up each row in an index. A row that is unsure anywhere is rechecked with all its matches.
struct Join {
  JoinKind kind;
  NodeId key;                         // the word to look up; null matches nothing
  std::vector<Condition> matching;    // what else makes a row with that word a match
  std::vector<Condition> conditions;  // the conditions on the rows that come out of the join
};

struct Pipeline {
  Graph graph;
  GroupShape source;  // the source's shape, which has no words if it is a table
  // The first condition that is not true gives the row its verdict.
  std::vector<Condition> conditions;
  std::vector<Join> joins;
  // With neither sink, the kernel returns the positions of the rows that it keeps.
  std::optional<GroupSink> groups;
  std::optional<RowSink> rows;
  // Row security or a security barrier applies, so nothing may be computed ahead of its place.
  bool hides_rows = false;
  // Without a kernel, the backend makes all the step's rows itself.
  bool has_kernel = true;
  // For each argument, whether it is known to be neither null nor unsure.
  std::vector<bool> settled;

  // Returns the conditions that a row passes just before the sink.
  std::vector<Condition>& last_conditions() {
    return joins.empty() ? conditions : joins.back().conditions;
  }
  [[nodiscard]] bool reads_table() const { return source.words == 0; }
  [[nodiscard]] bool has_sink() const { return groups || rows; }
  [[nodiscard]] size_t sink_counter() const { return 2 * joins.size(); }
  [[nodiscard]] std::vector<NodeId> sink_words() const {
    std::vector<NodeId> all;
    const auto add = [&](const std::vector<NodeId>& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    if (groups) add(groups->keys), add(groups->sums), add(groups->maxima);
    if (rows) add(rows->words), add(rows->text_extents);
    return all;
  }
  [[nodiscard]] bool has_row_ids() const {
    return std::ranges::count(graph.nodes(), Op::RowId, &Operation::op) != 0;
  }
  // Returns every node that the pipeline itself names.
  [[nodiscard]] std::vector<NodeId> roots() const {
    std::vector<NodeId> all = sink_words();
    const auto add = [&](const std::vector<Condition>& more) {
      for (const Condition& condition : more) all.push_back(condition.node);
    };
    add(conditions);
    for (const Join& join : joins) {
      all.push_back(join.key);
      add(join.matching);
      add(join.conditions);
    }
    return all;
  }
};

}  // namespace offload
