#include "pg/planner/hooks.h"

#include "pg/planner/aggregate_path.h"
#include "pg/planner/custom_paths.h"
#include "pg/planner/join_path.h"
#include "pg/planner/planning.h"
#include "pg/planner/replanning.h"
#include "pg/planner/scan_observer.h"
#include "pg/planner/scan_path.h"
#include "pg/planner/top_path.h"

extern "C" {
#include <optimizer/paths.h>
#include <optimizer/planner.h>
}

namespace offload {
namespace {

set_rel_pathlist_hook_type next_scan_hook = nullptr;
set_join_pathlist_hook_type next_join_hook = nullptr;
create_upper_paths_hook_type next_upper_hook = nullptr;

void add_scan_paths(PlannerInfo* root, RelOptInfo* table, Index index, RangeTblEntry* entry) {
  if (next_scan_hook != nullptr) next_scan_hook(root, table, index, entry);
  ScanObserver::notify(root, table, entry);
  // The children of a partitioned or inherited table come here by themselves.
  if (!may_add_paths() || entry->rtekind != RTE_RELATION || entry->inh || is_dummy_rel(table))
    return;
  pg::enter([&] { consider_scan(root, table, entry); });
}

void add_join_paths(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner,
                    JoinType type, JoinPathExtraData* extra) {
  if (next_join_hook != nullptr) next_join_hook(root, joined, outer, inner, type, extra);
  if (may_add_paths()) pg::enter([&] { consider_join(root, joined, outer, inner, type, extra); });
}

void add_upper_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input,
                     RelOptInfo* output, void* extra) {
  if (next_upper_hook != nullptr) next_upper_hook(root, stage, input, output, extra);
  if (!may_add_paths()) return;
  if (stage == UPPERREL_FINAL) pg::enter([&] { note_finished_query(root); });
  if (stage == UPPERREL_ORDERED) pg::enter([&] { consider_top(root, input, output); });
  if (stage == UPPERREL_GROUP_AGG || stage == UPPERREL_DISTINCT)
    pg::enter([&] { consider_aggregate(root, stage, input, output, extra); });
}

}  // namespace

void install_planner_hooks() {
  register_plan_nodes();
  next_scan_hook = std::exchange(set_rel_pathlist_hook, add_scan_paths);
  next_join_hook = std::exchange(set_join_pathlist_hook, add_join_paths);
  next_upper_hook = std::exchange(create_upper_paths_hook, add_upper_paths);
  install_replanning_hook();
  install_planning_hook();
}

}  // namespace offload
