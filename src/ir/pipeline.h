#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"
#include "ir/pipeline_shape.h"

namespace offload {

struct Condition {
  NodeId node;
  // It must not be evaluated before the conditions ahead of it, which hide rows from the user.
  bool keeps_place = false;

  bool operator==(const Condition&) const = default;
};

// What a kept row adds to its group: a node for each word, none of them ever null.
struct GroupSink {
  std::vector<NodeId> keys;
  std::vector<NodeId> sums;
  std::vector<NodeId> maxima;

  // The first key only has the others' null flags.
  [[nodiscard]] bool has_one_group() const { return keys.size() == 1; }

  [[nodiscard]] std::vector<NodeId> words() const {
    std::vector<NodeId> all;
    for (const auto* kind : {&keys, &sums, &maxima})
      all.insert(all.end(), kind->begin(), kind->end());
    return all;
  }

  [[nodiscard]] GroupShape shape() const {
    GroupShape ends{static_cast<uint32_t>(keys.size())};
    ends.sums = ends.keys + sums.size();
    ends.words = ends.sums + maxima.size();
    return ends;
  }

  bool operator==(const GroupSink&) const = default;
};

// The row that a kept row appends to a list. No word is ever null.
struct RowSink {
  bool has_origin = false;
  std::vector<NodeId> plain;
  // For each text, in the order of FieldPlace.
  std::vector<NodeId> text_addresses;
  std::vector<NodeId> text_extents;

  [[nodiscard]] std::vector<NodeId> words() const {
    std::vector<NodeId> all = plain;
    all.insert(all.end(), text_addresses.rbegin(), text_addresses.rend());
    all.insert(all.end(), text_extents.rbegin(), text_extents.rend());
    return all;
  }

  [[nodiscard]] RowShape shape() const {
    const uint32_t texts = text_addresses.size();
    return {static_cast<uint32_t>((has_origin ? 1 : 0) + plain.size() + texts), texts};
  }

  bool operator==(const RowSink&) const = default;
};

enum class JoinKind : uint8_t { Inner, Left, Semi, Anti };

// Looks up each row in a table. A row that is unsure anywhere is rechecked with all its matches.
struct Join {
  JoinKind kind;
  NodeId key;                         // a word; null matches nothing
  std::vector<Condition> matching;    // what else makes a row with that word a match
  std::vector<Condition> conditions;  // on what comes out

  [[nodiscard]] bool may_fan_out() const {
    return kind == JoinKind::Inner || kind == JoinKind::Left;
  }
  bool operator==(const Join&) const = default;
};

// What one kernel does with each row.
struct Pipeline {
  Graph graph;
  // In the order of PostgreSQL's own scan. The first that is not true gives the row its verdict.
  std::vector<Condition> conditions;
  std::vector<Join> joins;
  // With neither, the kernel returns the positions of the rows that it keeps.
  std::optional<GroupSink> sink;
  std::optional<RowSink> rows;

  // Those that a row passes just before the sink.
  std::vector<Condition>& last_conditions() {
    return joins.empty() ? conditions : joins.back().conditions;
  }
  [[nodiscard]] bool has_sink() const { return sink || rows; }

  [[nodiscard]] std::vector<NodeId> sink_words() const {
    return sink ? sink->words() : rows ? rows->words() : std::vector<NodeId>();
  }

  [[nodiscard]] PipelineShape shape() const {
    return {sink ? sink->shape() : GroupShape{}, rows ? rows->shape() : RowShape{},
            static_cast<uint32_t>(joins.size())};
  }

  bool operator==(const Pipeline&) const = default;
};

}  // namespace offload
