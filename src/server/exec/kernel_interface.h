// The host's side of what kernels/core/pipeline.cl, budget.cl and joins.cl declare.
#pragma once

#include <array>
#include <cstdint>

#include "common/kernel_shape.h"
#include "ir/pipeline.h"

namespace offload {

inline constexpr unsigned kMemories = 12;
inline constexpr unsigned kAddressOffsetBits = 48;
inline constexpr uint32_t kGpuTaskRows = 8192;
inline constexpr uint32_t kCpuTaskRows = 16384;
inline constexpr size_t kGpuGroupSize = 256;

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

struct Task {
  uint32_t batch;
  uint32_t begin;
  uint32_t end;
  uint32_t chunks_at;
};

struct OutputHeader {
  uint32_t matches;
  uint32_t next_task;
  uint32_t overflow;
  uint32_t flagged;
  int32_t item_budget;
  uint32_t work_limit;
  uint32_t work;
  uint32_t padding;
  uint64_t rows;
  uint64_t heap_bytes;
  std::array<uint64_t, kRowCounters> counted;
};

struct JoinHeader {
  int64_t lowest;
  uint64_t seed;
  uint32_t slots;
  uint32_t is_dense;
  uint32_t words;
  uint32_t key_word;
  uint32_t filter_bits;
  uint32_t filter_at;
  uint32_t fans_out;
  uint32_t first_unsure;
};

struct MatchEntry {
  uint32_t batch;
  uint32_t first_row;
  uint32_t rows;
  uint32_t rechecks;
};

}  // namespace offload
