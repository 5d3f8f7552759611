#pragma once

#include <cstdint>

namespace offload {

// How a kernel walks its rows. Either shape runs on any device, 8 to 16 times slower on the wrong
// one: a CPU wants one work-item on a contiguous run, a GPU many work-items striding through it.
enum class KernelShape : uint8_t { Cpu, Gpu };

}  // namespace offload
