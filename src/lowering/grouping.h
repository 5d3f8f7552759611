// Lowers GROUP BY keys and aggregates to the words of a group, and reads groups back.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "lowering/packing.h"

namespace offload {

// A key, or an Aggref whose partial state is wanted.
struct GroupOutput {
  Expr* expression;
  int text_words;  // the room for a text that is a key, or the input of min or max
};

class GroupRow {
 public:
  GroupRow(GroupShape shape, std::span<const uint64_t> words) : shape_(shape), words_(words) {}

  [[nodiscard]] int64_t key(size_t index) const {
    return static_cast<int64_t>(words_[index] ^ kKeyMask);
  }
  [[nodiscard]] int64_t sum(size_t index) const {
    return static_cast<int64_t>(words_[shape_.keys + index]);
  }
  [[nodiscard]] int64_t count(size_t index) const { return sum(0) - sum(index); }
  [[nodiscard]] int64_t maximum(size_t index) const {
    return static_cast<int64_t>(words_[shape_.sums + index]);
  }

 private:
  GroupShape shape_;
  std::span<const uint64_t> words_;
};

// Allocates in the current memory context. Empty for NULL.
using OutputReader = std::function<std::optional<Datum>(const GroupRow&)>;

// Adds words to a pipeline's sink, and returns their positions among their kind. A null adds
// nothing to an accumulator.
class SinkBuilder {
 public:
  SinkBuilder(Graph& graph, GroupSink& sink) : graph_(graph), sink_(sink) {}

  Graph& graph() { return graph_; }
  size_t key(NodeId word);
  size_t sum(NodeId word) { return add(sink_.sums, or_zero(word)); }
  size_t maximum(NodeId word) { return add(sink_.maxima, or_zero(word)); }
  // Of the rows where the value is not null. The word counts the others, since adding zero is free.
  size_t count(NodeId value);

 private:
  NodeId or_zero(NodeId word);
  static size_t add(std::vector<NodeId>& words, NodeId word);

  Graph& graph_;
  GroupSink& sink_;
};

// Makes the words keys, and reads the value from a group in which it is not null.
std::function<Datum(const GroupRow&)> key_reader(SinkBuilder& sink, Packed packed);

// The state that `make` builds from a group and its count of inputs, or NULL if it had none.
template <typename Make>
OutputReader unless_empty(SinkBuilder& sink, NodeId input, Make make) {
  return [count = sink.count(input), make](const GroupRow& row) -> std::optional<Datum> {
    if (row.count(count) == 0) return std::nullopt;
    return make(row, row.count(count));
  };
}

// Gives the scan its sink, or throws Declined. Returns a reader for each output.
std::vector<OutputReader> lower_grouping(Lowering& lowering,
                                         const std::vector<GroupOutput>& outputs);

}  // namespace offload
