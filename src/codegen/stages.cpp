#include "codegen/stages.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "codegen/work.h"
#include "common/kernel_structs.h"
#include "ir/join_filter.h"

namespace offload {
namespace {

// A GPU keeps its memos in local memory, of which OpenCL promises 32 kB, and so only booleans.
constexpr size_t kMaxGpuMemos = 8;
constexpr size_t kMaxCpuMemos = MAX_MEMOS;

constexpr NodeId kNoColumn = std::numeric_limits<NodeId>::max();
constexpr NodeId kManyColumns = kNoColumn - 1;

std::vector<NodeId> only_column_of_each_node(const Graph& graph) {
  std::vector<NodeId> columns(graph.size(), kNoColumn);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_input(graph[id].op)) columns[id] = graph[id].op == Op::Column ? id : kManyColumns;
    for (const NodeId input : graph[id].inputs) {
      if (columns[input] == kNoColumn || columns[input] == columns[id]) continue;
      columns[id] = columns[id] == kNoColumn ? columns[input] : kManyColumns;
    }
  }
  return columns;
}

std::optional<uint32_t> screen_of(const Graph& graph, NodeId memo) {
  const Operation& test = graph[graph[memo].op == Op::Not ? graph[memo].inputs[0] : memo];
  if (!has(test.traits, kScreened)) return std::nullopt;
  return graph[test.inputs[1]].number;
}

std::vector<Memo> find_memos(const Graph& graph, const std::vector<NodeId>& roots,
                             KernelShape shape) {
  const bool is_cpu = shape == KernelShape::Cpu;
  const std::vector<NodeId> columns = only_column_of_each_node(graph);
  std::vector<bool> needed(graph.size());
  for (const NodeId root : roots) needed[root] = true;
  std::vector<Memo> memos;
  for (NodeId id = graph.size();
       id-- > 0 && memos.size() < (is_cpu ? kMaxCpuMemos : kMaxGpuMemos);) {
    if (!needed[id]) continue;

    if ((graph.type(id) == kBoolean || (is_cpu && graph.type(id) == kInteger)) &&
        columns[id] < kManyColumns && graph.type(columns[id]) == kText) {
      memos.push_back({id, columns[id], screen_of(graph, id)});
    } else {
      for (const NodeId input : graph[id].inputs) needed[input] = true;
    }
  }
  return memos;
}

enum class Effort { Range, Arithmetic, Text, Costly };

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

bool is_column_range(const Graph& graph, NodeId condition) {
  const Operation& node = graph[condition];
  return node.function == kWithinFunction && graph[node.inputs[0]].op == Op::Column &&
         graph[node.inputs[1]].op == Op::Argument;
}

struct Ranked {
  NodeId condition;
  Effort effort;
  bool keeps_place;
};

// Cheap conditions go first. Nothing overtakes one that can raise an error, which would lose the
// error on the rows dropped before it.
std::vector<Ranked> cheapest_first(const Graph& graph, const std::vector<Condition>& conditions) {
  std::vector<Ranked> order;
  for (const Condition& condition : conditions) {
    const Ranked next{
        condition.node,
        is_column_range(graph, condition.node) ? Effort::Range : effort(graph, condition.node),
        condition.keeps_place};
    auto position = order.end();
    while (!condition.keeps_place && position != order.begin() &&
           position[-1].effort > next.effort &&
           !has(graph.traits_under(position[-1].condition), kRaises)) {
      --position;
    }
    order.insert(position, next);
  }
  return order;
}

void add_filter_stages(const Graph& graph, const std::vector<Condition>& conditions,
                       std::vector<Stage>& stages) {
  std::optional<Effort> previous;
  for (Ranked next : cheapest_first(graph, conditions)) {
    if (next.effort == Effort::Range && !stages.empty() &&
        (next.keeps_place || !stages.back().is_ranges))
      next.effort = Effort::Arithmetic;
    if (previous != next.effort || next.effort > Effort::Arithmetic || next.keeps_place)
      stages.push_back({.is_ranges = next.effort == Effort::Range,
                        .compares_texts = next.effort == Effort::Text});
    stages.back().conditions.push_back(next.condition);
    previous = next.effort;
  }
}

std::vector<Stage> order_stages(const Pipeline& pipeline) {
  std::vector<Stage> stages;
  add_filter_stages(pipeline.graph, pipeline.conditions, stages);
  for (uint32_t index = 0; index < pipeline.joins.size(); ++index) {
    Stage& probe = stages.emplace_back(Stage{.join = index});
    if (const std::optional<JoinFilter> filter = filter_of(pipeline, index))
      probe.filtered_key = filter->column;
    for (const Condition& condition : pipeline.joins[index].matching)
      probe.conditions.push_back(condition.node);
    add_filter_stages(pipeline.graph, pipeline.joins[index].conditions, stages);
  }
  return stages;
}

std::vector<NodeId> roots_of(const Pipeline& pipeline, const Stage& stage) {
  std::vector<NodeId> roots = stage.conditions;
  if (stage.join) roots.push_back(pipeline.joins[*stage.join].key);
  return roots;
}

// A GPU screens all of a task's texts, though a join or an earlier search may leave few to test.
void keep_first_screen(StagePlan& plan) {
  const auto first = std::ranges::find_if(plan.stages, [&](const Stage& stage) {
    return stage.join || std::ranges::any_of(plan.memos, [&](const Memo& memo) {
             return memo.screen && stage.reads(memo);
           });
  });
  for (Memo& memo : plan.memos) {
    if (first != plan.stages.end() && (first->join || !first->reads(memo))) memo.screen.reset();
  }
}

}  // namespace

const Memo* memo_of(std::span<const Memo> memos, NodeId id) {
  const auto found = std::ranges::find(memos, id, &Memo::node);
  return found == memos.end() ? nullptr : &*found;
}

StagePlan plan_stages(const Pipeline& pipeline, KernelShape shape) {
  const Graph& graph = pipeline.graph;
  const std::vector<NodeId> sink_words = pipeline.sink_words();
  StagePlan plan{.stages = order_stages(pipeline)};
  std::vector<NodeId> roots = sink_words;
  for (const Stage& stage : plan.stages)
    std::ranges::copy(roots_of(pipeline, stage), std::back_inserter(roots));

  // A GPU fills a memo for every entry, and the time of that would tell of hidden rows.
  const bool may_hide_rows =
      pipeline.hides_rows || std::ranges::any_of(pipeline.conditions, &Condition::keeps_place);
  if (shape == KernelShape::Cpu || !may_hide_rows) plan.memos = find_memos(graph, roots, shape);
  std::vector<NodeId> memos;
  for (const Memo& memo : plan.memos) memos.push_back(memo.node);
  const auto inputs_of = [&](const std::vector<NodeId>& nodes) {
    std::vector<NodeId> inputs = graph.reachable(nodes, memos);
    std::erase_if(inputs, [&](NodeId id) {
      return !is_input(graph[id].op) && std::ranges::count(memos, id) == 0;
    });
    return inputs;
  };
  const auto is_plain_arithmetic = [&](const std::vector<NodeId>& nodes) {
    return std::ranges::all_of(graph.reachable(nodes, memos), [&](NodeId id) {
      return std::ranges::count(memos, id) > 0 ||
             (graph.type(id) != kText && !has(graph[id].traits, kCostly));
    });
  };
  for (Stage& stage : plan.stages) {
    stage.is_arithmetic = !stage.join && is_plain_arithmetic(stage.conditions);
    stage.inputs = inputs_of(roots_of(pipeline, stage));
    stage.is_float_chain = !stage.join && is_float_chain(graph, stage.conditions);
    stage.row_work =
        row_work(graph, roots_of(pipeline, stage), memos) + (stage.join ? kLookupWork : 0);
  }
  if (shape == KernelShape::Gpu) keep_first_screen(plan);
  plan.sink_row_work = row_work(graph, sink_words, memos) + kLookupWork;
  // A CPU charges for a whole block at once, which costs nothing. A GPU is so fast at plain
  // arithmetic that the largest job of it is short.
  plan.is_metered = shape == KernelShape::Cpu || !pipeline.joins.empty() || has_costly_calls(graph);
  for (const bool is_arithmetic : {true, false}) {
    SinkPart part{is_arithmetic};
    std::vector<NodeId> words;
    for (size_t position = 0; position < sink_words.size(); ++position) {
      if (is_plain_arithmetic({sink_words[position]}) != is_arithmetic) continue;
      part.positions.push_back(position);
      words.push_back(sink_words[position]);
    }
    part.inputs = inputs_of(words);
    if (!words.empty()) plan.sink_parts.push_back(std::move(part));
  }
  for (const NodeId id : graph.reachable(roots)) {
    if (graph[id].op == Op::Column) plan.columns.push_back(id);
  }
  return plan;
}

}  // namespace offload
