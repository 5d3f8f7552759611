#include "codegen/stages.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace offload {
namespace {

// Each test keeps a table in a GPU's local memory, of which OpenCL promises 32 kB.
constexpr size_t kMaxTextTests = 8;

constexpr NodeId kNoColumn = std::numeric_limits<NodeId>::max();
constexpr NodeId kManyColumns = kNoColumn - 1;

std::vector<NodeId> only_column_of_each_node(const Graph& graph) {
  std::vector<NodeId> columns(graph.size(), kNoColumn);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::Column) columns[id] = id;
    for (const NodeId input : graph[id].inputs) {
      if (columns[input] == kNoColumn || columns[input] == columns[id]) continue;
      columns[id] = columns[id] == kNoColumn ? columns[input] : kManyColumns;
    }
  }
  return columns;
}

std::vector<TextTest> find_text_tests(const Graph& graph, const std::vector<NodeId>& roots) {
  const std::vector<NodeId> columns = only_column_of_each_node(graph);
  std::vector<bool> needed(graph.size());
  for (const NodeId root : roots) needed[root] = true;
  std::vector<TextTest> tests;
  for (NodeId id = graph.size(); id-- > 0 && tests.size() < kMaxTextTests;) {
    if (!needed[id]) continue;
    if (graph.type(id) == kBoolean && columns[id] < kManyColumns &&
        graph.type(columns[id]) == kText) {
      tests.push_back({id, columns[id]});
    } else {
      for (const NodeId input : graph[id].inputs) needed[input] = true;
    }
  }
  return tests;
}

enum class Effort { Arithmetic, Text, Costly };

Effort effort(const Graph& graph, NodeId condition) {
  if (has(graph.traits_under(condition), kCostly)) return Effort::Costly;
  const std::vector<NodeId> nodes = graph.reachable({condition});
  const bool reads_text =
      std::any_of(nodes.begin(), nodes.end(), [&](NodeId id) { return graph.type(id) == kText; });
  return reads_text ? Effort::Text : Effort::Arithmetic;
}

bool is_float_chain(const Graph& graph, const std::vector<NodeId>& conditions) {
  // Wider code takes longer to build.
  constexpr size_t kMaxNodes = 60;
  const std::vector<NodeId> nodes = graph.reachable(conditions);
  return nodes.size() <= kMaxNodes && effort(graph, conditions.front()) == Effort::Arithmetic &&
         std::ranges::any_of(nodes, [&](NodeId id) { return graph.type(id) == kBounded; });
}

struct Ranked {
  NodeId condition;
  Effort effort;
};

// Cheap conditions go first. Nothing overtakes one that can raise an error, which would lose the
// error on the rows dropped before it.
std::vector<Ranked> cheapest_first(const Pipeline& pipeline) {
  std::vector<Ranked> order;
  for (const Condition& condition : pipeline.conditions) {
    const Ranked next{condition.node, effort(pipeline.graph, condition.node)};
    auto position = order.end();
    while (!condition.keeps_place && position != order.begin() &&
           position[-1].effort > next.effort &&
           !has(pipeline.graph.traits_under(position[-1].condition), kRaises)) {
      --position;
    }
    order.insert(position, next);
  }
  return order;
}

}  // namespace

StagePlan plan_stages(const Pipeline& pipeline) {
  const Graph& graph = pipeline.graph;
  const std::vector<NodeId> sink_words =
      pipeline.sink ? pipeline.sink->words() : std::vector<NodeId>();
  std::vector<NodeId> roots = sink_words;
  for (const Condition& condition : pipeline.conditions) roots.push_back(condition.node);
  StagePlan plan{find_text_tests(graph, roots)};
  std::vector<NodeId> tests;
  for (const TextTest& test : plan.tests) tests.push_back(test.node);

  std::optional<Effort> previous;
  for (const Ranked& next : cheapest_first(pipeline)) {
    if (previous != Effort::Arithmetic || next.effort != Effort::Arithmetic) {
      plan.stages.emplace_back();
    }
    plan.stages.back().conditions.push_back(next.condition);
    previous = next.effort;
  }
  const auto inputs_of = [&](const std::vector<NodeId>& nodes) {
    std::vector<NodeId> inputs = graph.reachable(nodes, tests);
    std::erase_if(inputs, [&](NodeId id) {
      return graph[id].op != Op::Column && std::ranges::count(tests, id) == 0;
    });
    return inputs;
  };
  for (Stage& stage : plan.stages) {
    stage.inputs = inputs_of(stage.conditions);
    stage.is_float_chain = is_float_chain(graph, stage.conditions);
  }
  plan.sink_inputs = inputs_of(sink_words);
  for (const NodeId id : graph.reachable(roots)) {
    if (graph[id].op == Op::Column) plan.columns.push_back(id);
  }
  return plan;
}

}  // namespace offload
