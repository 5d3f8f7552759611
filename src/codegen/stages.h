// Decides in which order and in which groups a kernel evaluates its conditions.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "common/kernel_shape.h"
#include "ir/pipeline.h"

namespace offload {

// A boolean or an integer that depends on one text column alone. Where the column has a dictionary,
// it is evaluated once for each entry instead of once for each row.
struct Memo {
  NodeId node;
  NodeId column;
  std::optional<uint32_t> screen;  // the argument whose screen the texts go through first
};

// Returns null if the node is no memo.
const Memo* memo_of(std::span<const Memo> memos, NodeId id);

// Conditions that are evaluated together, for the rows that earlier stages kept.
struct Stage {
  std::vector<NodeId> conditions;
  std::vector<NodeId> inputs;  // the columns, fields and memos that the conditions read
  // A float chain is short, is free of costly calls and text, and has inexact floats in it.
  bool is_float_chain = false;
  bool is_arithmetic = false;
  // Only the first stage can be one of ranges: each condition is a range of a column, as it is
  // stored.
  bool is_ranges = false;
  bool compares_texts = false;  // the conditions read text, and none is costly
  // The join whose table the stage probes, if any. The stage's conditions are then what makes a
  // match.
  std::optional<uint32_t> join;
  std::optional<NodeId> filtered_key;  // the column of the JoinFilter, if the join has one
  int row_work = 0;  // the work for each row or, in a join, for each match that is tried

  [[nodiscard]] bool reads(const Memo& memo) const {
    return std::ranges::count(inputs, memo.node) != 0;
  }
};

// Some of the sink's words. Those that are plain arithmetic are apart, so that they vectorise.
struct SinkPart {
  bool is_arithmetic;
  std::vector<size_t> positions;
  std::vector<NodeId> inputs;
};

struct StagePlan {
  std::vector<Memo> memos;
  std::vector<Stage> stages;
  std::vector<SinkPart> sink_parts;
  std::vector<NodeId> columns;
  int sink_row_work = 0;
  // A kernel that is not metered has no code for kernels/core/budget.cl, since rows bound its work.
  bool is_metered = false;
};

StagePlan plan_stages(const Pipeline& pipeline, KernelShape shape);

}  // namespace offload
