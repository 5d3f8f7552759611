#include "pg/planner/hooks.h"

#include "pg/compat/settings.h"
#include "pg/planner/alternative_plan.h"
#include "pg/planner/custom_paths.h"
#include "pg/planner/eligibility.h"
#include "pg/planner/scan_observer.h"
#include "pg/planner/scan_path.h"
#include "pg/planner/wrapping.h"

extern "C" {
#include <optimizer/paths.h>
#include <optimizer/planner.h>
}

namespace offload {
namespace {

set_rel_pathlist_hook_type next_scan_hook = nullptr;
planner_hook_type next_planner_hook = nullptr;

void add_scan_paths(PlannerInfo* root, RelOptInfo* table, Index index, RangeTblEntry* entry) {
  if (next_scan_hook != nullptr) next_scan_hook(root, table, index, entry);
  ScanObserver::notify(root, table, entry);
  Planning* planning = Planning::current();
  if (!settings::enabled() || planning == nullptr) return;
  pg::enter([&] {
    planning->note_relation(root, table, entry);
    // The children of a partitioned or inherited table come here by themselves.
    if (entry->rtekind == RTE_RELATION && !entry->inh && !is_dummy_rel(table) &&
        settings::device_is_forced())
      force_scan(root, table, entry);
  });
}

// The hook's type decides `Rest`, since it has gained a parameter in PostgreSQL 19.
template <typename... Rest>
PlannedStmt* plan_query(Query* query, const char* text, int options, ParamListInfo parameters,
                        Rest... rest) {
  const planner_hook_type next =
      next_planner_hook != nullptr ? next_planner_hook : standard_planner;
  if (!settings::enabled() && Planning::current() == nullptr)
    return next(query, text, options, parameters, rest...);
  return pg::enter([&] {
    Planning planning;
    PlannedStmt* statement = pg::call(next, query, text, options, parameters, rest...);
    const bool is_wanted =
        settings::is_worth_a_look(statement->planTree->total_cost) || ScanObserver::is_observing();
    if (!planning.has_relations() || !is_wanted || !extension_is_installed()) return statement;
    if (settings::device_is_forced()) {
      offload_subtrees(statement, planning, parameters);
    } else {
      carry_alternative(statement, planning, options, parameters);
    }
    return statement;
  });
}

}  // namespace

void install_planner_hooks() {
  register_plan_nodes();
  next_scan_hook = std::exchange(set_rel_pathlist_hook, add_scan_paths);
  next_planner_hook = std::exchange(planner_hook, planner_hook_type{plan_query});
}

}  // namespace offload
