#include "planner/unbuilt_plans.h"

#include <xxhash.h>

#include <unordered_set>

#include "client/server.h"
#include "executor/prebuild.h"
#include "planner/replanning.h"
#include "planner/scan_observer.h"
#include "postgres/nodes.h"
#include "postgres/settings.h"

extern "C" {
#include <optimizer/planner.h>
}

namespace offload {
namespace {

constexpr size_t kMaxKnownPlans = 1024;

// Planning can nest, as when a function is evaluated for an estimate.
struct Planning {
  explicit Planning(bool awaits) : awaits_kernels(awaits), outer(std::exchange(current, this)) {}
  Planning(const Planning&) = delete;
  Planning& operator=(const Planning&) = delete;
  ~Planning() { current = outer; }

  static inline Planning* current = nullptr;
  bool awaits_kernels;
  bool is_stock = false;
  Planning* outer;
  uint64_t nodes = 0;  // a hash of ours
};

planner_hook_type next_planner_hook = nullptr;

bool has_several_tables(const Query* query) {
  int tables = 0;
  for (int index = 0; index < list_length(query->rtable); ++index) {
    const RangeTblEntry* entry = list_nth_node(RangeTblEntry, query->rtable, index);
    if (entry->rtekind == RTE_JOIN || entry->rtekind == RTE_CTE ||
        (entry->rtekind == RTE_SUBQUERY && has_several_tables(entry->subquery)))
      return true;
    tables += entry->inFromCl && entry->rtekind <= RTE_VALUES ? 1 : 0;
  }
  return tables > 1 || query->hasSubLinks;
}

bool has_groups(const Query* query) {
  if (query->hasAggs || query->groupClause != NIL || query->distinctClause != NIL) return true;
  for (int index = 0; index < list_length(query->rtable); ++index) {
    const RangeTblEntry* entry = list_nth_node(RangeTblEntry, query->rtable, index);
    if (entry->rtekind == RTE_SUBQUERY && has_groups(entry->subquery)) return true;
  }
  return false;
}

bool has_kernels(PlannedStmt* plan, const char* text, uint64_t nodes) {
  // A wrong guess here only has the plan start on the host.
  static std::unordered_set<uint64_t> built;
  const uint64_t key = XXH3_64bits_withSeed(text, strlen(text), nodes + plan->stmt_location);
  if (built.contains(key)) return true;
  try {
    if (!prebuild_kernels(plan)) return false;
  } catch (const DeviceError& error) {
    log_fallback("query continues without devices", error);
    return false;
  }
  if (built.size() == kMaxKnownPlans) built.clear();
  built.insert(key);
  return true;
}

PlannedStmt* plan_query(Query* query, const char* text, int options, ParamListInfo parameters) {
  const planner_hook_type next =
      next_planner_hook != nullptr ? next_planner_hook : standard_planner;
  if (!settings::enabled() || !(has_several_tables(query) || has_groups(query)) ||
      settings::device_is_forced() || text == nullptr ||
      ScanObserver::is_observing())
    return next(query, text, options, parameters);
  // The planner changes its input.
  auto* original = static_cast<Query*>(copyObjectImpl(query));
  return pg::enter([&] {
    Planning planning(has_several_tables(query));
    PlannedStmt* plan = pg::call(next, query, text, options, parameters);
    if (!planning.awaits_kernels || planning.nodes == 0 || has_kernels(plan, text, planning.nodes))
      return plan;
    planning.is_stock = true;
    plan = pg::call(next, original, text, options, parameters);
    replan_after_long_runs(plan);
    return plan;
  });
}

}  // namespace

bool may_add_paths() {
  return settings::enabled() && (Planning::current == nullptr || !Planning::current->is_stock);
}

bool plan_awaits_kernels() {
  return Planning::current != nullptr && Planning::current->awaits_kernels;
}

void await_kernels() {
  if (Planning::current != nullptr) Planning::current->awaits_kernels = true;
}

void note_planned_node(uint64_t identity) {
  if (Planning* planning = Planning::current)
    planning->nodes = XXH3_64bits_withSeed(&identity, sizeof identity, planning->nodes) | 1;
}

void install_unbuilt_plans_hook() { next_planner_hook = std::exchange(planner_hook, plan_query); }

}  // namespace offload
