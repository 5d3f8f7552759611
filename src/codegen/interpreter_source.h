#pragma once

#include <string>

#include "common/kernel_shape.h"

namespace offload {

// The part of the interpreter that follows from the function table: a loop over the lanes for each
// function, and the switch that calls them. It is built after kernels/interpreter/.
std::string generate_interpreter();

constexpr const char* interpreter_kernel(KernelShape shape) {
  return shape == KernelShape::Gpu ? "interpret_on_gpu" : "interpret_on_cpu";
}

}  // namespace offload
