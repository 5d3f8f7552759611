#include "pg/nodes/column_ranges.h"

#include <algorithm>

namespace offload {
namespace {

bool may_raise(const Graph& graph, NodeId condition, const ArgumentBlock& arguments) {
  return std::ranges::any_of(graph.reachable({condition}), [&](NodeId id) {
    const Operation& node = graph[id];
    return node.op == Op::Argument ? arguments.slot(node.number).unsure != 0
                                   : has(node.traits, kRaises);
  });
}

}  // namespace

std::vector<ColumnRange> required_ranges(const Pipeline& pipeline, const ArgumentBlock& arguments) {
  const Graph& graph = pipeline.graph;
  std::vector<ColumnRange> ranges;
  for (const Condition& condition : pipeline.conditions) {
    if (condition.keeps_place || may_raise(graph, condition.node, arguments)) break;
    const Operation& node = graph[condition.node];
    if (node.function != kWithinFunction || graph[node.inputs[0]].op != Op::Column ||
        graph[node.inputs[1]].op != Op::Argument) {
      continue;
    }
    const ArgumentSlot& slot = arguments.slot(graph[node.inputs[1]].number);
    ranges.push_back(
        {static_cast<uint32_t>(graph[node.inputs[0]].number),
         slot.null != 0 ? IntegerRange{1, 0} : IntegerRange{slot.words[0], slot.words[1]}});
  }
  return ranges;
}

}  // namespace offload
