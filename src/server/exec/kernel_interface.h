// The host's side of what kernels/core/structs.h, pipeline.cl and budget.cl declare.
#pragma once

#include <cstdint>

#include "common/kernel_shape.h"
#include "common/kernel_structs.h"
#include "ir/pipeline.h"

namespace offload {

inline constexpr unsigned kMemories = 12;
inline constexpr unsigned kAddressOffsetBits = 48;
inline constexpr uint32_t kGpuTaskRows = 8192;
inline constexpr uint32_t kCpuTaskRows = 16384;
inline constexpr size_t kGpuGroupSize = 256;
// A CPU core's own caches hold about this much of a hash table.
inline constexpr uint64_t kCachedWords = 65536;

constexpr uint32_t task_rows(KernelShape shape) {
  return shape == KernelShape::Gpu ? kGpuTaskRows : kCpuTaskRows;
}

inline constexpr uint32_t kWorkUnit = 4096;

// A GPU's work-item is much slower than a core, but can still afford a few passes over the longest
// text.
constexpr int32_t item_budget(KernelShape shape) {
  return shape == KernelShape::Gpu ? 1 << 20 : 1 << 26;
}

enum class TaskState : uint8_t { Deferred, Exhausted };

constexpr uint64_t chunk_address(unsigned memory, uint64_t offset) {
  return uint64_t{memory} << kAddressOffsetBits | offset;
}

using Task = kernel::task;
using OutputHeader = kernel::output_header;
using JoinHeader = kernel::join_header;
static_assert(ROW_COUNTERS == kRowCounters);

struct MatchEntry {
  uint32_t batch;
  uint32_t first_row;
  uint32_t rows;
  uint32_t rechecks;
};

}  // namespace offload
