// The host's view of the structs that it shares with the kernels.
#pragma once

#include <cstdint>

namespace offload::kernel {

using uchar = uint8_t;
using ushort = uint16_t;
using uint = uint32_t;
using ulong = uint64_t;
static_assert(sizeof(long) == sizeof(int64_t), "OpenCL's long has 64 bits");

#include "../../kernels/core/structs.h"
#include "../../kernels/interpreter/bytecode.h"

}  // namespace offload::kernel
