#pragma once

#include <span>

#include "executor/scan_context.h"

namespace offload {

// The results of jobs that count only together: after a failure, all their rows are read again.
struct Delivery {
  JobResult result;

  void add(JobResult next);
  // Gives it to the scans' consumers and counters. Returns how many rows the filter dropped.
  uint64_t hand_over(std::span<const ScanContext* const> tables);
};

void count_rows_read(Relation relation, uint64_t rows);

}  // namespace offload
