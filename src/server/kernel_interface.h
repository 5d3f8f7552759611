// The host's side of what kernels/pipeline.cl declares.
#pragma once

#include <cstdint>

#include "support/kernel_shape.h"

namespace offload {

inline constexpr unsigned kMemories = 12;
inline constexpr unsigned kAddressOffsetBits = 48;
inline constexpr uint32_t kGpuTaskRows = 8192;
inline constexpr uint32_t kCpuTaskRows = 16384;
inline constexpr size_t kGpuGroupSize = 256;

constexpr uint32_t task_rows(KernelShape shape) {
  return shape == KernelShape::Gpu ? kGpuTaskRows : kCpuTaskRows;
}

constexpr uint64_t chunk_address(unsigned memory, uint64_t offset) {
  return uint64_t{memory} << kAddressOffsetBits | offset;
}

struct Task {
  uint32_t batch;
  uint32_t begin;
  uint32_t end;
  uint32_t chunks_at;
};

// Takes the place of the first entry.
struct OutputHeader {
  uint32_t matches;
  uint32_t next_task;
  uint32_t overflow;
  uint32_t groups;
};

struct MatchEntry {
  uint32_t batch;
  uint32_t first_row;
  uint32_t rows;
  uint32_t rechecks;
};

}  // namespace offload
