#pragma once

#include <string>

#include "common/kernel_shape.h"
#include "ir/pipeline.h"

namespace offload {

// OpenCL C for the kernel `pipeline`, to be built after the kernel library. Equal pipelines give
// equal text, which is what the program cache is keyed by.
std::string generate_kernel(const Pipeline& pipeline, KernelShape shape);

}  // namespace offload
