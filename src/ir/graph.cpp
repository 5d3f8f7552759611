#include "ir/graph.h"

#include <stdexcept>

namespace offload {

Comparison commuted(Comparison comparison) {
  switch (comparison) {
    case Comparison::Less: return Comparison::Greater;
    case Comparison::LessOrEqual: return Comparison::GreaterOrEqual;
    case Comparison::Greater: return Comparison::Less;
    case Comparison::GreaterOrEqual: return Comparison::LessOrEqual;
    default: return comparison;
  }
}

Graph::Graph(std::vector<Operation> nodes) {
  for (Operation& node : nodes) append(std::move(node));
}

NodeId Graph::column(uint32_t index, Type type) { return add({Op::Column, type, {}, index}); }

NodeId Graph::field(FieldPlace place, Type type) {
  return add({Op::Field, type, {}, std::bit_cast<int64_t>(place)});
}

NodeId Graph::word(GroupWord word) {
  return add({Op::Word, kInteger, {}, std::bit_cast<int64_t>(word)});
}

NodeId Graph::word_address(GroupWord word) {
  return add({Op::WordAddress, kInteger, {}, std::bit_cast<int64_t>(word)});
}

NodeId Graph::row_id() { return add({Op::RowId, kInteger}); }

NodeId Graph::argument(uint32_t slot, Type type, Traits traits) {
  return add({Op::Argument, type, {}, slot, {}, traits});
}

NodeId Graph::literal(int64_t value, Type type) { return add({Op::Literal, type, {}, value}); }

NodeId Graph::null(Type type) { return add({Op::Null, type}); }

NodeId Graph::call(std::string_view function, Type result, std::vector<NodeId> inputs,
                   Traits traits) {
  return add({Op::Call, result, std::move(inputs), 0, std::string(function), traits});
}

NodeId Graph::compare(Comparison comparison, NodeId left, NodeId right) {
  return add({Op::Compare, kBoolean, {left, right}, static_cast<int64_t>(comparison)});
}

NodeId Graph::both(NodeId left, NodeId right) { return add({Op::And, kBoolean, {left, right}}); }

NodeId Graph::either(NodeId left, NodeId right) { return add({Op::Or, kBoolean, {left, right}}); }

NodeId Graph::negate(NodeId input) { return add({Op::Not, kBoolean, {input}}); }

NodeId Graph::is_null(NodeId input) { return add({Op::IsNull, kBoolean, {input}}); }

NodeId Graph::choose(NodeId condition, NodeId then, NodeId otherwise) {
  if (type(then) != type(otherwise)) throw std::logic_error("branches differ in type");
  return add({Op::Choose, type(then), {condition, then, otherwise}});
}

std::vector<NodeId> Graph::reachable(const std::vector<NodeId>& roots,
                                     const std::vector<NodeId>& leaves) const {
  std::vector<bool> needed(size());
  std::vector<bool> leaf(size());
  for (const NodeId id : roots) needed[id] = true;
  for (const NodeId id : leaves) leaf[id] = true;
  for (NodeId id = size(); id-- > 0;) {
    if (!needed[id] || leaf[id]) continue;
    for (const NodeId input : nodes_[id].inputs) needed[input] = true;
  }
  std::vector<NodeId> found;
  for (NodeId id = 0; id < size(); ++id) {
    if (needed[id]) found.push_back(id);
  }
  return found;
}

NodeId Graph::add(Operation node) {
  constexpr size_t kHashFactor = 0x9E3779B97F4A7C15;
  size_t hash = std::hash<std::string>()(node.function) + static_cast<size_t>(node.op);
  for (const NodeId input : node.inputs) hash = hash * kHashFactor + input;
  hash = hash * kHashFactor + node.number;
  for (auto [entry, end] = ids_.equal_range(hash); entry != end; ++entry) {
    if (nodes_[entry->second] == node) return entry->second;
  }
  ids_.emplace(hash, size());
  append(std::move(node));
  return size() - 1;
}

void Graph::append(Operation node) {
  Traits traits = node.traits;
  for (const NodeId input : node.inputs) traits |= traits_under_.at(input);
  traits_under_.push_back(traits);
  nodes_.push_back(std::move(node));
}

}  // namespace offload
