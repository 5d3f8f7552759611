#include "codegen/function_table.h"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include "codegen/library.h"
#include "common/format.h"

namespace offload {
namespace {

constexpr std::array<ValueType, 15> kValueTypes{{
    {"bool", "bool", 1},
    {"long", "long", 1},
    {"decimal", "long", 1},
    {"double", "double", 1},
    {"bounded", "bounded", 2},
    {"integer_range", "integer_range", 2},
    {"uuid", "uuid", 2},
    {"interval", "interval", 3},
    {"numeric", "numeric", 3},
    {"fixed_numeric", "fixed_numeric", 5},
    {"fixed_square", "fixed_square", 8},
    {"text", "text", 3, true},
    {"json", "text", 3, true},
    {"table", "table", 2, true},
    {"zone_table", "zone_table", 4, true},
}};

const ValueType* find_value_type(std::string_view name) {
  const auto* found = std::ranges::find(kValueTypes, name, &ValueType::name);
  return found == kValueTypes.end() ? nullptr : found;
}

std::optional<KernelFunction> as_kernel_function(std::string_view definition) {
  const std::string_view signature = definition.substr(0, definition.find(')'));
  // The specifier, the result, the name, and then each parameter's type and name.
  std::vector<std::string_view> words = names_in(signature);
  std::erase_if(words, [](std::string_view word) { return word == "const" || word == "global"; });
  if (words.size() < 5 || (words[0] != "INLINE" && words[0] != "OUT_OF_LINE")) return std::nullopt;
  KernelFunction function{std::string(words[2]), find_value_type(words[1])};
  for (size_t at = 3; at + 1 < words.size(); at += 2) {
    if (words[at] == "argument") {
      function.reads_argument = true;
    } else if (words[at + 1] == "unsure") {
      function.doubts = true;
    } else if (words[at + 1] == "budget") {
      function.repeats = true;
    } else {
      function.parameters.push_back(find_value_type(words[at]));
    }
  }
  // Only the parameters for the slot, `unsure` and `budget` may be pointers.
  const ptrdiff_t pointers = (std::ssize(words) - 3) / 2 - std::ssize(function.parameters);
  if (function.result == nullptr || std::ranges::count(function.parameters, nullptr) != 0 ||
      std::ranges::count(signature, '*') != pointers ||
      (function.parameters.empty() && !function.reads_argument))
    return std::nullopt;
  function.is_plain = std::ranges::none_of(function.parameters, &ValueType::has_pointer) &&
                      library_for(function.name).find("OUT_OF_LINE") == std::string::npos;
  return function;
}

// A boolean is also the integer 0 or 1.
bool converts(const ValueType& from, const ValueType& to) {
  return from.stored_as == to.stored_as || (from.stored_as == "bool" && to.stored_as == "long");
}

bool fits(const KernelFunction& function, const Graph& graph, const Operation& call) {
  const auto is_passed = [&](NodeId input, const ValueType* parameter) {
    return converts(value_type(graph.type(input)), *parameter);
  };
  return converts(*function.result, value_type(call.type)) &&
         std::ranges::equal(call.inputs, function.parameters, is_passed) &&
         (call.op == Op::Argument || (function.doubts == has(call.traits, kDoubts) &&
                                      function.repeats == has(call.traits, kRepeats)));
}

}  // namespace

const std::vector<KernelFunction>& function_table() {
  static const std::vector<KernelFunction> table = [] {
    std::vector<KernelFunction> functions;
    for (const std::string& definition : library_definitions()) {
      if (std::optional<KernelFunction> function = as_kernel_function(definition))
        functions.push_back(std::move(*function));
    }
    std::ranges::sort(functions, {}, &KernelFunction::name);
    return functions;
  }();
  return table;
}

const ValueType& value_type(Type type) {
  if (const ValueType* found = find_value_type(type.name)) return *found;
  throw std::logic_error(format_text("the kernel library has no type {}", type.name));
}

const KernelFunction& function_of(const Graph& graph, NodeId id) {
  const Operation& node = graph[id];
  const std::string name =
      node.op == Op::Argument ? format_text("{}_argument", node.type.name) : node.function;
  const auto found = std::ranges::lower_bound(function_table(), name, {}, &KernelFunction::name);
  if (found == function_table().end() || found->name != name || !fits(*found, graph, node))
    throw std::logic_error(format_text("the kernel library has no function {} of that type", name));
  return *found;
}

}  // namespace offload
