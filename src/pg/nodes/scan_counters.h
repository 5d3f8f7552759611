#pragma once

#include <array>
#include <cstdint>

#include "protocol/messages.h"

namespace offload {

enum class Counter {
  Read,
  Matched,  // rows that a streaming scan got from the device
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
  PagesUnsettled,
  WalBytes,
  ExtractNs,
  BuildNs,
  TransferNs,
  KernelNs,
  InterpretedNs,
  FusedNs,
  Count
};

// A scan's counters for EXPLAIN ANALYZE. They are plain data, so that parallel workers can add to a
// copy in shared memory.
struct ScanCounters {
  std::array<uint64_t, static_cast<size_t>(Counter::Count)> values{};

  uint64_t& operator[](Counter counter) { return values[static_cast<size_t>(counter)]; }
  uint64_t operator[](Counter counter) const { return values[static_cast<size_t>(counter)]; }
  void add_atomically(const ScanCounters& more) {
    for (size_t index = 0; index < values.size(); ++index)
      __atomic_fetch_add(&values[index], more.values[index], __ATOMIC_RELAXED);
  }
};

// The sum of some jobs' results. It is plain data too.
struct JobTotals {
  std::array<uint64_t, kRowCounters> counted{};
  std::array<ProbedIndex, kMaxJoins> indexes{};
  uint64_t transfer_ns = 0;
  uint64_t kernel_ns = 0;
  TierTimes tiers;
  bool is_reused = false;

  // `more` is a JobResult or other totals.
  void add(const auto& more) {
    for (size_t index = 0; index < counted.size(); ++index) counted[index] += more.counted[index];
    for (size_t join = 0; join < indexes.size(); ++join) {
      if (more.indexes[join].rows != 0) indexes[join] = more.indexes[join];
    }
    transfer_ns += more.transfer_ns;
    kernel_ns += more.kernel_ns;
    tiers.add(more.tiers);
    is_reused = is_reused || more.is_reused;
  }
};

}  // namespace offload
