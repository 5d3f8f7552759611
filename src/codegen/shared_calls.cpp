#include "codegen/shared_calls.h"

#include <algorithm>
#include <set>

namespace offload {
namespace {

constexpr size_t kMaxInlinedCalls = 2;

bool is_shared(const Graph& graph, const Operation& call) {
  const auto is_text = [&](NodeId input) { return graph.type(input) == kText; };
  if (call.op != Op::Call || std::none_of(call.inputs.begin(), call.inputs.end(), is_text))
    return false;
  size_t calls = 0;
  for (NodeId id = 0; id < graph.size(); ++id) calls += graph[id].function == call.function ? 1 : 0;
  return calls > kMaxInlinedCalls;
}

}  // namespace

void write_shared_functions(const Graph& graph, SourceWriter& out) {
  std::set<std::string_view> written;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Operation& call = graph[id];
    if (!is_shared(graph, call) || !written.insert(call.function).second) continue;
    std::vector<std::string> parameters;
    std::vector<std::string> values;
    for (const NodeId input : call.inputs) {
      values.push_back(format_text("input{}", values.size()));
      parameters.push_back(format_text("const {} {}", graph.type(input).name, values.back()));
    }
    if (has(call.traits, kDoubts)) {
      values.emplace_back("unsure");
      parameters.emplace_back("bool* unsure");
    }
    out.open("OUT_OF_LINE {} {}({})", call.type.name, callee(graph, id), joined(parameters, ", "));
    out.line("return {}({});", call.function, joined(values, ", "));
    out.close();
    out.blank();
  }
}

std::string callee(const Graph& graph, NodeId call) {
  return (is_shared(graph, graph[call]) ? "shared_" : "") + graph[call].function;
}

}  // namespace offload
