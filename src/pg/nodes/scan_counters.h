#pragma once

#include <array>
#include <cstdint>

#include "ir/row_layout.h"

namespace offload {

enum class Counter {
  RemovedByDevice,
  RemovedByHost,
  Aggregated,
  Rechecked,
  WithoutDevice,  // rows that the host evaluated while the kernel was building or the device down
  Batches,
  PagesResident,
  PagesStreamed,
  PagesSkipped,
  PagesChecked,
  PagesNotAllVisible,
  ExtractNs,
  BuildNs,
  TransferNs,
  KernelNs,
  Joined,  // the first of JobResult::joined
  Count = Joined + 2 * kMaxJoins
};

// For EXPLAIN ANALYZE. Plain data, so that parallel workers can add to a copy in shared memory.
struct ScanCounters {
  std::array<uint64_t, static_cast<size_t>(Counter::Count)> values{};

  uint64_t& joined(size_t index) { return values.at(static_cast<size_t>(Counter::Joined) + index); }
  uint64_t& operator[](Counter counter) { return values[static_cast<size_t>(counter)]; }
  uint64_t operator[](Counter counter) const { return values[static_cast<size_t>(counter)]; }
};

}  // namespace offload
