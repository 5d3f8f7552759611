// The words of a group: as a sink adds to them, as a later kernel reads them, and as the host does.
#pragma once

#include <algorithm>

#include "pg/lower/float_state.h"
#include "pg/lower/lowering.h"

namespace offload {

inline constexpr GroupWord kNullFlags{WordKind::Key, 0};
inline constexpr GroupWord kRowCount{WordKind::Sum, 0};
// This word is 0 unless the host has rows of the group, and otherwise the number of its HostGroup.
inline constexpr GroupWord kHostGroup{WordKind::Maximum, 0};

// Adds words to a sink. A null adds nothing to an accumulator.
class GroupWords {
 public:
  GroupWords(Lowering& lowering, GroupSink& sink)
      : lowering_(lowering), graph_(lowering.graph()), sink_(sink) {}

  Graph& graph() { return graph_; }
  TextContests& contests() { return contests_; }
  GroupWord key(NodeId word) { return add_key(or_zero(word)); }
  // The text's other words come just before its cell; see kernels/operators/group_keys.cl.
  GroupWord text_cell(NodeId address) {
    if (sink_.keys.size() >= kMaxTextWords)
      throw Declined{"a group would have too many texts among its keys and aggregates"};
    sink_.texts.set(sink_.keys.size());
    return add_key(graph_.choose(graph_.is_null(address), graph_.literal(kNullCell), address));
  }
  GroupWord sum(NodeId word) { return {WordKind::Sum, add(sink_.sums, word, 0)}; }
  GroupWord maximum(NodeId word) { return {WordKind::Maximum, add(sink_.maxima, word, 1)}; }
  // The word counts the rows where the value is null, since adding zero is free.
  GroupWord nulls(NodeId value) {
    return sum(graph_.choose(graph_.is_null(value), graph_.literal(1), graph_.literal(0)));
  }
  // Like nulls(), for a value whose doubts reach another word. Functions of one column share its
  // word.
  GroupWord shared_nulls(NodeId value) { return nulls(lowering_.source_of_nulls(value)); }
  // Calls the kernel function with the inputs and each index below `count`.
  std::vector<GroupWord> sums(std::string_view function, std::vector<NodeId> inputs, int count,
                              Traits traits = kTotal) {
    std::vector<GroupWord> words(count);
    inputs.emplace_back();
    for (int index = 0; index < count; ++index) {
      inputs.back() = graph_.literal(index);
      words[index] = sum(graph_.call(function, kInteger, inputs, traits));
    }
    return words;
  }

 private:
  GroupWord add_key(NodeId word) {
    sink_.keys.push_back(graph_.call("group_key", kInteger, {word}, kDoubts));
    return {WordKind::Key, static_cast<uint32_t>(sink_.keys.size() - 1)};
  }
  NodeId or_zero(NodeId word) {
    if (graph_[word].op == Op::Literal) return word;
    return graph_.choose(graph_.is_null(word), graph_.literal(0), word);
  }
  // Shares a word with an equal one, unless that is among the first `reserved`.
  uint32_t add(std::vector<NodeId>& words, NodeId word, size_t reserved) {
    word = or_zero(word);
    const auto found =
        std::find(words.begin() + std::min(reserved, words.size()), words.end(), word);
    const auto position = static_cast<uint32_t>(found - words.begin());
    if (found == words.end()) words.push_back(word);
    return position;
  }

  Lowering& lowering_;
  Graph& graph_;
  GroupSink& sink_;
  TextContests contests_;
};

inline std::vector<NodeId> read_words(Graph& graph, const std::vector<GroupWord>& words) {
  std::vector<NodeId> nodes;
  nodes.reserve(words.size());
  for (const GroupWord word : words) nodes.push_back(graph.word(word));
  return nodes;
}

inline NodeId read_count(Graph& graph, GroupWord nulls) {
  return graph.call("wrapping_subtract", kInteger, {graph.word(kRowCount), graph.word(nulls)});
}

// Returns the value, or null where the integer is zero.
inline NodeId unless_zero(Graph& graph, NodeId integer, NodeId value) {
  return graph.choose(graph.compare(Comparison::Equal, integer, graph.literal(0)),
                      graph.null(graph.type(value)), value);
}

// What the host has added up of one aggregate in one group.
struct HostTotal {
  int64_t count = 0;
  Datum value = 0;
  Datum squares = 0;
  FloatState* floats = nullptr;
};

// The rows of a group that a device was unsure of.
struct HostGroup {
  NullableDatum* keys;  // the keys of one row, or null if the group has only parts from a device
  HostTotal* totals;
  int64_t* words;         // the words that go to the device, to be merged with its own
  std::string_view heap;  // the bytes of those words' long texts
};

class GroupRow {
 public:
  GroupRow(GroupShape shape, std::span<const int64_t> words, std::string_view heap)
      : shape_(shape), words_(words), heap_(heap) {}

  int64_t operator[](GroupWord word) const { return words_[shape_.position_of(word)]; }
  std::vector<int64_t> operator[](const std::vector<GroupWord>& some) const {
    std::vector<int64_t> found;
    found.reserve(some.size());
    for (const GroupWord word : some) found.push_back((*this)[word]);
    return found;
  }
  [[nodiscard]] const char* bytes_from(GroupWord word) const {
    return reinterpret_cast<const char*>(&words_[shape_.position_of(word)]);
  }
  [[nodiscard]] std::optional<std::string_view> text_at(GroupWord cell) const {
    const int64_t place = (*this)[cell];
    if (place == kNullCell) return std::nullopt;
    return heap_.substr(place >> 32, static_cast<uint32_t>(place));
  }
  [[nodiscard]] int64_t count(GroupWord nulls) const { return (*this)[kRowCount] - (*this)[nulls]; }

 private:
  GroupShape shape_;
  std::span<const int64_t> words_;
  std::string_view heap_;
};

}  // namespace offload
