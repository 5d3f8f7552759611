#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "common/kernel_shape.h"
#include "ir/pipeline.h"

namespace offload {

// kernels/interpreter/bytecode.h describes the format.
using Bytecode = std::vector<std::byte>;

// Returns nothing if an expression needs more values at once than the interpreter has registers
// for, or if a sink in the GPU shape has more than GPU_SINK_WORDS words.
std::optional<Bytecode> generate_bytecode(const Pipeline& pipeline, KernelShape shape);

}  // namespace offload
