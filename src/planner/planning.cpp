#include "planner/planning.h"

#include <xxhash.h>

#include <algorithm>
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
  Planning() : outer(std::exchange(current, this)) {}
  Planning(const Planning&) = delete;
  Planning& operator=(const Planning&) = delete;
  ~Planning() { current = outer; }

  static inline Planning* current = nullptr;
  Planning* outer;
  bool may_await_kernels = false;
  bool awaits_kernels = false;
  bool is_stock = false;
  FloatSums float_sums = FloatSums::OnlyExact;

  // What the latest plan has.
  struct Found {
    uint64_t nodes = 0;  // a hash of ours
    bool offloads_stock_float_sum = false;
    bool must_keep_stock_float_sum = false;
  } found;
  bool has_replaced_float_sums = false;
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

Query* copy_of(const Query* query) { return pg::as<Query>(pg::call(copyObjectImpl, query)); }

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

// The statement's sums of floats are all exact if a device computes any, and else all PostgreSQL's.
template <typename Plan>
PlannedStmt* plan_with_one_kind_of_sum(Planning& planning, Query* query, const Query* original,
                                       Plan plan) {
  planning.float_sums = FloatSums::OnTrial;
  PlannedStmt* planned = plan(query);
  planning.float_sums = FloatSums::OnlyExact;
  if (!planning.found.offloads_stock_float_sum) return planned;
  if (!planning.found.must_keep_stock_float_sum) {
    Query* exact = copy_of(original);
    use_exact_float_sums(exact);
    planning.has_replaced_float_sums = true;
    planned = plan(exact);
  }
  return planning.found.must_keep_stock_float_sum ? plan(copy_of(original)) : planned;
}

bool may_aggregate_remotely(const PlannerInfo* root) {
  return std::ranges::any_of(
      pg::elements<RelOptInfo>(root->upper_rels[UPPERREL_GROUP_AGG]),
      [](const RelOptInfo* groups) { return groups->fdwroutine != nullptr; });
}

PlannedStmt* plan_query(Query* query, const char* text, int options, ParamListInfo parameters) {
  const planner_hook_type next =
      next_planner_hook != nullptr ? next_planner_hook : standard_planner;
  const bool may_plan_again =
      settings::enabled() && (has_several_tables(query) || has_groups(query));
  if (!may_plan_again && Planning::current == nullptr)
    return next(query, text, options, parameters);
  return pg::enter([&] {
    Planning planning;
    const auto plan = [&](Query* input) {
      planning.found = {};
      return pg::call(next, input, text, options, parameters);
    };
    if (!may_plan_again) return plan(query);
    planning.may_await_kernels =
        !settings::device_is_forced() && text != nullptr && !ScanObserver::is_observing();
    if (has_several_tables(query)) await_kernels();
    // The planner changes its input.
    Query* original = copy_of(query);
    PlannedStmt* planned = plan_with_one_kind_of_sum(planning, query, original, plan);
    if (!planning.awaits_kernels || planning.found.nodes == 0 ||
        has_kernels(planned, text, planning.found.nodes))
      return planned;
    planning.is_stock = true;
    planned = plan(original);
    replan_after_long_runs(planned);
    return planned;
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
  if (Planning* planning = Planning::current)
    planning->awaits_kernels = planning->may_await_kernels;
}

void note_planned_node(uint64_t identity) {
  if (Planning::current == nullptr) return;
  uint64_t& nodes = Planning::current->found.nodes;
  nodes = XXH3_64bits_withSeed(&identity, sizeof identity, nodes) | 1;
}

FloatSums allowed_float_sums() {
  return Planning::current != nullptr ? Planning::current->float_sums : FloatSums::OnlyExact;
}

void note_planned_aggregates(const List* outputs) {
  if (allowed_float_sums() == FloatSums::OnTrial && has_stock_float_sum(outputs))
    Planning::current->found.offloads_stock_float_sum = true;
}

// The planner may have brought in a function's query, which was not there to be changed. And a
// foreign server is not sent an exact aggregate, so it would have to return every row.
void note_finished_query(const PlannerInfo* root) {
  Planning* planning = Planning::current;
  if (planning != nullptr && (planning->has_replaced_float_sums || may_aggregate_remotely(root)) &&
      (has_stock_float_sum(root->processed_tlist) || has_stock_float_sum(root->parse->havingQual)))
    planning->found.must_keep_stock_float_sum = true;
}

void install_planning_hook() { next_planner_hook = std::exchange(planner_hook, plan_query); }

}  // namespace offload
