// The host's view of the structs that it shares with the kernels.
#pragma once

#include <cstdint>

namespace offload::kernel {

using uint = uint32_t;
using ulong = uint64_t;
static_assert(sizeof(long) == sizeof(int64_t), "OpenCL's long has 64 bits");

#include "../../kernels/core/structs.h"

}  // namespace offload::kernel
