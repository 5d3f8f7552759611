#include "pg/planner/wrapping.h"

#include <algorithm>

#include "pg/nodes/plan/handover.h"
#include "pg/nodes/plan/plan_node.h"
#include "pg/planner/float_sums.h"
#include "pg/planner/scan_observer.h"
#include "pg/planner/subtree_search.h"

extern "C" {
#include <executor/executor.h>
#include <jit/jit.h>
}

namespace offload {
namespace {

// With this offset a wrapper's id differs from that of every node of PostgreSQL's.
constexpr int kWrapperIdOffset = 1 << 24;

// Returns whether a run could mix exact sums of floats with PostgreSQL's. It cannot if one subtree
// has them all.
bool splits_float_sums(PlannedStmt* statement, const SearchResult& found) {
  const std::vector<::Plan*> nodes = nodes_with_float_sums(statement);
  size_t offloading = 0;
  bool has_all = false;
  for (const FoundSubtree& subtree : found.subtrees) {
    const auto is_imported = [&](const ::Plan* plan) {
      return std::ranges::count(subtree.lowered->findings.imported, plan) != 0;
    };
    offloading += std::ranges::any_of(nodes, is_imported) ? 1 : 0;
    has_all = has_all || std::ranges::all_of(nodes, is_imported);
  }
  return offloading > 1 || (offloading == 1 && !has_all);
}

void add_entries(const ::Plan* plan, Bitmapset*& entries) {
  if (pg::is_scan(plan) && pg::as<::Scan>(plan)->scanrelid != 0)
    entries = pg::call(bms_add_member, entries, pg::as<::Scan>(plan)->scanrelid);
  for (const ::Plan* child : pg::child_plans(plan)) add_entries(child, entries);
}

bool has_variable_limit(const ::Plan* plan) {
  const auto is_variable = [](const Node* bound) { return bound != nullptr && !IsA(bound, Const); };
  return IsA(plan, Limit) && (is_variable(pg::as<Limit>(plan)->limitCount) ||
                              is_variable(pg::as<Limit>(plan)->limitOffset));
}

// The stock subtree is not started until it is needed, so the node itself has the subqueries that
// PostgreSQL runs once. Those that the program computes stay, unless something else may want them.
void take_init_plans(const FoundSubtree& found, std::vector<::Plan*> holders, ::Plan* node) {
  const ImportFindings& findings = found.lowered->findings;
  const auto is_computed = [&](const SubPlan* subplan) {
    return subplan->subLinkType == CTE_SUBLINK
               ? std::ranges::count(findings.subplans, subplan->plan_id) != 0
               : std::ranges::count(found.spec.scalar_subqueries, subplan) != 0;
  };
  holders.insert(holders.end(), findings.nodes.begin(), findings.nodes.end());
  bool has_other_readers = !found.spec.uploads.empty() || findings.leaves_subqueries ||
                           has_variable_limit(node->lefttree);
  for (const ::Plan* holder : holders)
    has_other_readers = has_other_readers ||
                        !std::ranges::all_of(pg::elements<SubPlan>(holder->initPlan), is_computed);

  List* all = NIL;
  for (::Plan* holder : holders)
    all = pg::call(list_concat, all, std::exchange(holder->initPlan, NIL));
  (has_other_readers ? node : node->lefttree)->initPlan = all;
}

// The executor starts every subquery, and a hashed node then clears a table for all the groups that
// it expects, which can take far longer than the program. A small table grows if it is ever used.
void shrink_hash_tables(::Plan* plan) {
  constexpr int kFewGroups = 1024;
  const auto shrink = [](auto* node) {
    if (node->numGroups > kFewGroups) node->numGroups = kFewGroups;
  };
  if (IsA(plan, SetOp)) shrink(pg::as<SetOp>(plan));
  if (IsA(plan, Agg)) {
    shrink(pg::as<Agg>(plan));
    std::ranges::for_each(pg::elements<Agg>(pg::as<Agg>(plan)->chain), shrink);
  }
  std::ranges::for_each(pg::child_plans(plan), shrink_hash_tables);
}

void wrap(PlannedStmt* statement, const FoundSubtree& found) {
  ::Plan* subtree = *found.place;
  auto* node = pg::make_node<CustomScan>(T_CustomScan);
  ::Plan& plan = node->scan.plan;
  plan = *subtree;
  plan.type = T_CustomScan;
  plan.plan_node_id += kWrapperIdOffset;
  plan.parallel_aware = plan.async_capable = false;
  plan.targetlist = plan.qual = plan.initPlan = NIL;
  plan.lefttree = subtree;
  plan.righttree = nullptr;
  for (TargetEntry* entry : pg::elements<TargetEntry>(subtree->targetlist)) {
    TargetEntry* copy = pg::call(flatCopyTargetEntry, entry);
    copy->expr = pg::make_variable(OUTER_VAR, entry->resno, entry->expr);
    plan.targetlist = pg::call(lappend, plan.targetlist, copy);
  }
  // A sort at the top has no use for the subqueries that the planner leaves with it.
  std::vector<::Plan*> holders{subtree};
  if (IsA(statement->planTree, Sort) && statement->planTree->lefttree == subtree)
    holders.push_back(statement->planTree);
  take_init_plans(found, std::move(holders), &plan);

  add_entries(subtree, node->custom_relids);
  for (const ::Plan* imported : found.lowered->findings.imported) {
    if (pg::child_plans(imported).empty()) add_entries(imported, node->custom_relids);
  }
  node->flags = pg::call(ExecSupportsBackwardScan, subtree) ? CUSTOMPATH_SUPPORT_BACKWARD_SCAN : 0;
  node->custom_private = found.spec.to_nodes();
  node->methods = IsA(subtree, Limit)                                    ? &kTopPlanMethods
                  : found.lowered->ends_with_sort()                      ? &kSortPlanMethods
                  : found.lowered->ends_with_window                      ? &kWindowPlanMethods
                  : found.lowered->ends_with_groups || IsA(subtree, Agg) ? &kAggregatePlanMethods
                                                                         : &kJoinPlanMethods;
  *found.place = &plan;
}

}  // namespace

SearchResult offload_subtrees(PlannedStmt* statement, Planning& planning,
                              ParamListInfo parameters) {
  SearchResult found = find_subtrees(statement, planning, parameters, true);
  const bool needs_exact_sums = !found.subtrees.empty() && splits_float_sums(statement, found);
  if (needs_exact_sums && !use_exact_float_sums(statement))
    found = find_subtrees(statement, planning, parameters, false);
  if (found.alternative.obstacle.empty())
    found.alternative.obstacle = "it neither filters, joins nor aggregates a whole table";
  ScanObserver::notify_search(statement, found);
  std::ranges::for_each(found.scans, replace_scan);
  if (found.subtrees.empty()) return found;

  // PostgreSQL's JIT would take longer than the program, for the few rows that are left to it.
  Cost left = statement->planTree->total_cost;
  for (const FoundSubtree& subtree : found.subtrees) left -= (*subtree.place)->total_cost;
  const int jit_flags =
      left < jit_above_cost ? std::exchange(statement->jitFlags, PGJIT_NONE) : PGJIT_NONE;
  statement->paramExecTypes =
      pg::call(list_concat_copy, statement->paramExecTypes, statement->paramExecTypes);
  for (int* workers : found.unwanted_workers) *workers = 0;
  std::ranges::for_each(found.idle_subplans, shrink_hash_tables);
  for (FoundSubtree& subtree : found.subtrees) {
    subtree.spec.jit_flags = jit_flags;
    wrap(statement, subtree);
  }
  // Any other change to the plan may have replaced nodes that the program refers to.
  if (found.subtrees.size() == 1 && found.scans.empty() && !needs_exact_sums &&
      parameters == nullptr) {
    FoundSubtree& only = found.subtrees.front();
    offer_program(statement, *only.place, only.spec, std::move(only.lowered));
  }
  return found;
}

}  // namespace offload
