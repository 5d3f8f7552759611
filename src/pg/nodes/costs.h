// What a device's work and reading the heap for it cost, on the scale of PostgreSQL's planner.
#pragma once

#include <algorithm>

#include "pg/compat/base.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
}

namespace offload {

// These are in units of cpu_tuple_cost, which a sequential scan spends about 30 ns on.
inline constexpr double kTupleNanoseconds = 30;
inline constexpr double kSetup = 30000;  // lowering, and the round trips to the server
inline constexpr double kExtractRow = 0.15;
inline constexpr double kExtractValue = 0.08;
inline constexpr double kHostColumnRow = 1;
inline constexpr double kCheckPage = 20;  // for its LSN

// Fewer queries do not show that a table is scanned repeatedly.
inline constexpr double kRepeatedQueries = 3.5;

inline Cost cost_of_nanoseconds(double nanoseconds) {
  return nanoseconds / kTupleNanoseconds * cpu_tuple_cost;
}

inline Cost setup_cost() { return cpu_tuple_cost * kSetup; }
// Nothing that costs less than this is worth offloading.
inline Cost least_offload_cost() { return 3 * setup_cost(); }

inline double parallel_divisor(int workers) {
  if (workers == 0) return 1;
  return workers + (parallel_leader_participation ? std::max(0.0, 1 - 0.3 * workers) : 0);
}

// Returns how many queries are taken to share the cost of making columns resident. So the run that
// does it takes at most 50 times as long as the plan that it replaces.
inline double sharing_queries(double demand, double readers) {
  constexpr double kMostForEachReader = 50;
  if (demand < kRepeatedQueries) return 1;
  return std::min(kMostForEachReader * readers, demand * demand / kRepeatedQueries);
}

}  // namespace offload
