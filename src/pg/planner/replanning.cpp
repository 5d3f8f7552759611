#include "pg/planner/replanning.h"

#include "common/stopwatch.h"
#include "pg/compat/nodes.h"

extern "C" {
#include <executor/executor.h>
#include <utils/inval.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// The plans depend on a function that does not exist, and this backend alone hears that it has
// changed. A real function with the same hash would only cause one more replanning.
constexpr uint32 kMarkerHash = 0x0ff10ad5;
constexpr uint64_t kLongRunNs = 20'000'000;

ExecutorRun_hook_type next_hook = nullptr;

bool has_marker(const List* dependencies) {
  for (int index = 0; index < list_length(dependencies); ++index) {
    const auto* item = static_cast<PlanInvalItem*>(list_nth(dependencies, index));
    if (item->cacheId == PROCOID && item->hashValue == kMarkerHash) return true;
  }
  return false;
}

// The rest of the parameters depend on the version.
template <typename... Rest>
void run_query(QueryDesc* query, Rest... rest) {
  const ExecutorRun_hook_type run = next_hook != nullptr ? next_hook : standard_ExecutorRun;
  if (!has_marker(query->plannedstmt->invalItems)) return run(query, rest...);
  const Stopwatch elapsed;
  run(query, rest...);
  // Starting workers takes longer than planning does.
  if (query->plannedstmt->parallelModeNeeded || elapsed.nanoseconds() > kLongRunNs) {
    CallSyscacheCallbacks(PROCOID, kMarkerHash);
  }
}

void add_marker(List*& dependencies) {
  if (has_marker(dependencies)) return;
  auto* item = pg::make_node<PlanInvalItem>(T_PlanInvalItem);
  item->cacheId = PROCOID;
  item->hashValue = kMarkerHash;
  dependencies = pg::call(lappend, dependencies, item);
}

}  // namespace

void replan_after_long_runs(PlannerInfo* root) { add_marker(root->glob->invalItems); }
void replan_after_long_runs(PlannedStmt* plan) { add_marker(plan->invalItems); }

void install_replanning_hook() {
  next_hook = ExecutorRun_hook;
  ExecutorRun_hook = run_query;
}

}  // namespace offload
