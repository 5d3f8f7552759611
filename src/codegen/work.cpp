#include "codegen/work.h"

#include <algorithm>

namespace offload {
namespace {

constexpr int kCostlyCallWork = 32;
// Plain operations run in vectors.
constexpr int kOperationsPerUnit = 4;

bool is_costly_call(const Graph& graph, NodeId id) {
  return has(graph[id].traits, kCostly) || !looped_inputs(graph, id).empty();
}

}  // namespace

std::vector<NodeId> looped_inputs(const Graph& graph, NodeId id) {
  const Operation& node = graph[id];
  if (node.op != Op::Call || has(node.traits, kBrief)) return {};
  std::vector<NodeId> texts = node.inputs;
  std::erase_if(texts, [&](NodeId input) {
    return !graph.type(input).indirect || graph.type(input) == kTable;
  });
  return texts;
}

int row_work(const Graph& graph, const std::vector<NodeId>& roots,
             const std::vector<NodeId>& leaves) {
  int costly = 0;
  int plain = 0;
  for (const NodeId id : graph.reachable(roots, leaves)) {
    if (graph[id].inputs.empty() || std::ranges::count(leaves, id) != 0) continue;
    ++(is_costly_call(graph, id) ? costly : plain);
  }
  return 1 + costly * kCostlyCallWork + plain / kOperationsPerUnit;
}

bool has_costly_calls(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_costly_call(graph, id)) return true;
  }
  return false;
}

}  // namespace offload
