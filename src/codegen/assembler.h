// Turns nodes of a graph into the interpreter's instructions, and gives their values registers.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/stages.h"
#include "common/kernel_structs.h"

namespace offload {

// A node, and the instruction that takes its value.
struct Root {
  NodeId node;
  kernel::opcode use;
  int64_t number = 0;
};

// Returns code that ends with OP_END, or nothing if the registers are too few for it.
std::optional<std::vector<kernel::instruction>> assemble(const Pipeline& pipeline,
                                                         std::span<const Memo> memos,
                                                         std::span<const Root> roots);

}  // namespace offload
