#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/source_writer.h"
#include "ir/graph.h"

namespace offload {

// Names or constants for a node's value and state. The value of a null or unsure node is
// arbitrary, and so is `null` where `unsure` holds.
struct Operand {
  std::string value;
  std::string null = "false";
  std::string unsure = "false";
};

// Prints the nodes of a graph for one row. The code has no branches except around costly calls,
// so a CPU compiler can vectorise a loop over it.
class RowCode {
 public:
  RowCode(const Graph& graph, const std::vector<bool>& settled, SourceWriter& out)
      : graph_(graph), settled_(settled), out_(out) {}

  // Takes the node from a variable of a cell type (columns.cl) instead of computing it.
  void bind(NodeId id, const std::string& cell);

  // Prints what is still missing for the node.
  const Operand& evaluate(NodeId id);

 private:
  Operand print(NodeId id);
  Operand print_argument(NodeId id);
  Operand print_call(NodeId id);
  std::string print_charge(NodeId id, const std::string& skip);
  Operand print_junction(NodeId id);
  Operand print_choice(NodeId id);

  [[nodiscard]] const Operand& input(NodeId id, size_t position) const;
  [[nodiscard]] std::string any_input(NodeId id, std::string Operand::*flag) const;
  std::string define_value(NodeId id, const std::string& code);
  std::string define_flag(const char* prefix, NodeId id, const std::string& code);

  const Graph& graph_;
  const std::vector<bool>& settled_;  // see Pipeline::settled
  SourceWriter& out_;
  std::map<NodeId, Operand> operands_;
  std::vector<NodeId> bound_;
};

}  // namespace offload
