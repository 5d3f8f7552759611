#pragma once

#include "server/device/opencl.h"

namespace offload {

// On a CPU it lies in huge pages if it is large, which makes reads at random places much faster.
cl::Buffer make_buffer(const cl::Context& context, cl_mem_flags access, size_t bytes);

}  // namespace offload
