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
  // kernels/interpreter/registers.cl loads and stores it as this type, in so many words.
  std::string_view stored_as;
  uint32_t words;
  bool has_pointer = false;
};

struct KernelFunction {
  std::string name;
  const ValueType* result;
  std::vector<const ValueType*> parameters;
  bool reads_argument = false;  // its only parameter is an argument's slot
  bool doubts = false;          // it takes `bool* unsure`
  bool repeats = false;         // it takes `int* budget`
  // It follows no pointer and is all inlined, so it may run on any row and in vectors.
  bool is_plain = false;
};

const std::vector<KernelFunction>& function_table();

// These throw std::logic_error if the library has no such thing.
const ValueType& value_type(Type type);
// For a Call or an Argument, which must fit the function's signature.
const KernelFunction& function_of(const Graph& graph, NodeId id);

}  // namespace offload
