#include "codegen/shared_calls.h"

#include <algorithm>
#include <set>

namespace offload {
namespace {

constexpr size_t kMaxInlinedCalls = 2;

bool is_shared(const Graph& graph, const Operation& call) {
  const auto is_text = [&](NodeId input) { return graph.type(input) == kText; };
  if (call.op != Op::Call || has(call.traits, kBrief) ||
      std::none_of(call.inputs.begin(), call.inputs.end(), is_text))
    return false;
  size_t calls = 0;
  for (NodeId id = 0; id < graph.size(); ++id) calls += graph[id].function == call.function ? 1 : 0;
  return calls > kMaxInlinedCalls;
}

void write_shared_function(const Graph& graph, const Operation& call, SourceWriter& out) {
  // The inlined wrapper has parameters and arguments, and so has the inner function that it calls.
  std::vector<std::string> parameters, arguments, inner_parameters, inner_arguments;
  for (const NodeId input : call.inputs) {
    const std::string name = format_text("input{}", parameters.size());
    const bool is_text = graph.type(input) == kText;
    parameters.push_back(format_text("const {} {}", graph.type(input).name, name));
    arguments.push_back(is_text ? format_text("TEXT_ARGUMENTS({})", name) : name);
    inner_parameters.push_back(is_text ? format_text("TEXT_PARAMETERS({})", name)
                                       : parameters.back());
    inner_arguments.push_back(is_text ? format_text("TEXT_FROM_PARAMETERS({})", name) : name);
  }
  if (has(call.traits, kDoubts)) {
    for (auto* list : {&parameters, &inner_parameters}) list->emplace_back("bool* unsure");
    for (auto* list : {&arguments, &inner_arguments}) list->emplace_back("unsure");
  }
  if (has(call.traits, kRepeats)) {
    for (auto* list : {&parameters, &inner_parameters}) list->emplace_back("int* budget");
    for (auto* list : {&arguments, &inner_arguments}) list->emplace_back("budget");
  }
  out.open("OUT_OF_LINE {} only_{}({})", call.type.name, call.function,
           joined(inner_parameters, ", "));
  out.line("return {}({});", call.function, joined(inner_arguments, ", "));
  out.close();
  out.open("INLINE {} shared_{}({})", call.type.name, call.function, joined(parameters, ", "));
  out.line("return only_{}({});", call.function, joined(arguments, ", "));
  out.close();
  out.blank();
}

}  // namespace

void write_shared_functions(const Graph& graph, SourceWriter& out) {
  std::set<std::string_view> written;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Operation& call = graph[id];
    if (is_shared(graph, call) && written.insert(call.function).second)
      write_shared_function(graph, call, out);
  }
}

std::string callee(const Graph& graph, NodeId call) {
  return (is_shared(graph, graph[call]) ? "shared_" : "") + graph[call].function;
}

}  // namespace offload
