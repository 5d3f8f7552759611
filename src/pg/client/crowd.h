// The backends that wait for a device. They sleep, so the machine's load does not show them, but
// each would want a core if it ran its stock plan.
#pragma once

#include <chrono>

#include "common/stopwatch.h"

namespace offload {

// Counts them, which is worth its time only beside a long wait.
void count_crowd();
// Returns the most that were counted since forget_crowd(), with this backend.
unsigned largest_crowd();
void forget_crowd();
// Returns whether any is waiting now.
bool is_crowded();

unsigned host_cores();

// When a run is given up for the stock plan. It is plain data, for parallel workers.
struct TimeLimit {
  Deadline end = Deadline::max();
  std::chrono::nanoseconds length{};

  // Stock would be slower by as much as the crowd outnumbers the cores.
  [[nodiscard]] Deadline end_in_crowd() const {
    return end + length * ((largest_crowd() - 1) / host_cores());
  }
};

}  // namespace offload
