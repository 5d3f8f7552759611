// The kernel functions that a graph may call, which both tiers take from here. The table is read
// from the library: it has each function that takes and returns only the types of values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace offload {

struct ValueType {
  std::string_view name;
  // kernels/interpreter/registers.cl loads and stores a value as the type `stored_as`, in `words`
  // words.
  std::string_view stored_as;
  uint32_t words;
  bool has_pointer = false;
};

struct KernelFunction {
  std::string name;
  const ValueType* result;
  std::vector<const ValueType*> parameters;
  bool reads_argument = false;  // the function's only parameter is an argument's slot
  bool doubts = false;          // the function takes `bool* unsure`
  bool repeats = false;         // the function takes `int* budget`
  // A plain function follows no pointer and is all inlined, so it may run on any row and in
  // vectors.
  bool is_plain = false;
};

const std::vector<KernelFunction>& function_table();

// value_type and function_of throw std::logic_error if the library has no such type or function.
const ValueType& value_type(Type type);
// Returns the function of a Call or an Argument node, which must fit the function's signature.
const KernelFunction& function_of(const Graph& graph, NodeId id);

}  // namespace offload
