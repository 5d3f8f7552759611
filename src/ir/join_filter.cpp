#include "ir/join_filter.h"

namespace offload {

std::optional<JoinFilter> filter_of(const Pipeline& pipeline, uint32_t join) {
  const Graph& graph = pipeline.graph;
  const Join& probe = pipeline.joins[join];
  if (keeps_unmatched(probe.kind)) return std::nullopt;
  if (const Operation& key = graph[probe.key]; key.function == kCellFunction) {
    if (graph[key.inputs[0]].op != Op::Column) return std::nullopt;
    return JoinFilter{key.inputs[0]};
  }
  // A key that is a hash has no range, but one of its parts may.
  for (const Condition& condition : probe.matching) {
    const Operation& test = graph[condition.node];
    if (test.op != Op::Compare || static_cast<Comparison>(test.number) != Comparison::Equal)
      continue;
    for (const size_t side : {0, 1}) {
      const Operation& field = graph[test.inputs[1 - side]];
      if (graph[test.inputs[side]].op == Op::Column && field.op == Op::Field &&
          field.place().join == join)
        return JoinFilter{test.inputs[side], field.place().word};
    }
  }
  return std::nullopt;
}

}  // namespace offload
