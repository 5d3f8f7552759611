#include "pg/planner/plan_readers.h"
#include "pg/compat/versions.h"

#include <algorithm>
#include <set>

extern "C" {
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// Under a LIMIT, PostgreSQL's sort keeps only the rows that it needs.
constexpr double kShareForFullSort = 0.1;

bool any_plan(const ::Plan* plan, const std::function<bool(const ::Plan*)>& test) {
  return test(plan) || std::ranges::any_of(pg::child_plans(plan), [&](const ::Plan* child) {
           return any_plan(child, test);
         });
}

bool is_hashed_or_plain(const ::Plan* plan) {
  return IsA(plan, Agg) && (pg::as<Agg>(plan)->aggstrategy == AGG_HASHED ||
                            pg::as<Agg>(plan)->aggstrategy == AGG_PLAIN);
}

bool makes_groups(const ::Plan* plan) {
  return (IsA(plan, Agg) && pg::as<Agg>(plan)->aggstrategy != AGG_PLAIN) || IsA(plan, Group) ||
         IsA(plan, Unique);
}

bool needs_sorted_input(const ::Plan* plan) {
  switch (nodeTag(plan)) {
    case T_Agg: return !is_hashed_or_plain(plan);
    case T_Group:
    case T_Unique:
    case T_WindowAgg:
    case T_SetOp:
    case T_MergeJoin:
    case T_MergeAppend:
    case T_IncrementalSort:
    case T_GatherMerge:
    case T_ForeignScan:
    case T_CustomScan: return true;
    default: return false;
  }
}

std::vector<int> with_sort_keys(std::vector<int> outputs, const Sort& sort) {
  for (const AttrNumber key : std::span(sort.sortColIdx, outputs.empty() ? 0 : sort.numCols)) {
    if (std::ranges::count(outputs, key - 1) == 0) outputs.push_back(key - 1);
  }
  return outputs;
}

// Returns the outputs of its input that an aggregate reads, if duplicate rows do not change it.
std::vector<int> distinct_inputs_of(const Agg* plan) {
  std::set<int> read;
  bool has_distinct = false;
  const auto counts_duplicates = [&](Node* node) {
    if (IsA(node, Var)) read.insert(pg::as<Var>(node)->varattno - 1);
    if (!IsA(node, Aggref)) return false;
    const auto* aggregate = pg::as<Aggref>(node);
    has_distinct = has_distinct || aggregate->aggdistinct != NIL;
    return pg::call(contain_volatile_functions, node) ||
           (aggregate->aggdistinct == NIL && sort_operator_of(aggregate->aggfnoid) == InvalidOid);
  };
  if (plan->groupingSets != NIL || pg::any_node(plan->plan.targetlist, counts_duplicates) ||
      pg::any_node(plan->plan.qual, counts_duplicates) || !has_distinct)
    return {};
  for (const AttrNumber key : std::span(plan->grpColIdx, plan->numCols)) read.insert(key - 1);
  return {read.begin(), read.end()};
}

}  // namespace

PlanReader reader_of_query(const PlannerInfo* root, const ::Plan* top, bool has_sorted_subquery) {
  PlanReader reader;
  const double fraction = root->tuple_fraction;
  if (fraction > 0 && !IsA(top, Limit))
    reader.share =
        std::min(1.0, fraction >= 1 ? fraction / std::max(1.0, top->plan_rows) : fraction);
  const std::vector<TargetEntry*> outputs = pg::elements<TargetEntry>(top->targetlist);
  for (const auto* clause : pg::elements<SortGroupClause>(root->parse->sortClause)) {
    const auto output =
        std::ranges::find(outputs, clause->tleSortGroupRef, &TargetEntry::ressortgroupref);
    if (output == outputs.end()) return {{.has_stock_order = true}, reader.share};
    reader.needs.keys.push_back(
        {static_cast<int>(output - outputs.begin()), clause->sortop, clause->nulls_first});
  }
  reader.needs.has_stock_order = reader.needs.keys.empty() && has_sorted_subquery;
  return reader;
}

PlanReader reader_of_child(const ::Plan* parent, const ::Plan* child, const PlanReader& of_parent,
                           bool has_sorted_subquery) {
  PlanReader reader{.share = of_parent.share};
  if (IsA(parent, Sort) || IsA(parent, Hash) || is_hashed_or_plain(parent)) reader.share = 1;
  if (IsA(parent, Limit))
    reader.share *= std::min(1.0, parent->plan_rows / std::max(1.0, child->plan_rows));
  reader.needs_marks = (IsA(parent, MergeJoin) && child == parent->righttree) ||
                       (IsA(parent, Result) && of_parent.needs_marks);

  if (IsA(parent, Limit) || IsA(parent, Material) || IsA(parent, LockRows)) {
    reader.needs = of_parent.needs;
  } else if (!IsA(parent, Sort) && !IsA(parent, Hash)) {
    const bool passes_order = !IsA(parent, HashJoin) && !is_hashed_or_plain(parent);
    reader.needs.has_stock_order = has_sorted_subquery || needs_sorted_input(parent) ||
                                   (passes_order && of_parent.needs.has_order());
  }
  if (IsA(parent, Agg)) reader.needs.distinct_outputs = distinct_inputs_of(pg::as<Agg>(parent));
  if (IsA(parent, Sort))
    reader.needs.distinct_outputs =
        with_sort_keys(of_parent.needs.distinct_outputs, *pg::as<Sort>(parent));
  return reader;
}

bool may_be_root(const ::Plan* plan, const PlanReader& reader) {
  if (reader.needs_marks) return false;
  if (!reader.needs.distinct_outputs.empty() && (pg::is_table_scan(plan) || IsA(plan, Append)))
    return true;
  switch (nodeTag(plan)) {
    case T_Limit:
      return pg::as<Limit>(plan)->limitCount != nullptr &&
             (reader.needs.has_order() || makes_groups(plan->lefttree));
    case T_Sort:
      return plan->plan_rows >= kRowsForDeviceSort && reader.share >= kShareForFullSort &&
             reader.needs.has_order() && reader.needs.distinct_outputs.empty();
    case T_Agg:
    case T_Group:
    case T_Unique:
    case T_WindowAgg:
    case T_SetOp:
    case T_NestLoop:
    case T_MergeJoin:
    case T_HashJoin:
    case T_Gather:
    case T_GatherMerge: return true;
    case T_CteScan:
    case T_SubqueryScan:
      if (plan->qual != NIL) return true;
      break;
    default: break;
  }
  // Any other node joins only if it has a subquery.
  const auto is_subquery = [](Node* node) { return IsA(node, SubPlan); };
  const List* conditions =
      is_offload_scan(plan) ? pg::as<CustomScan>(plan)->custom_exprs : plan->qual;
  return pg::any_node(conditions, is_subquery) || pg::any_node(plan->targetlist, is_subquery);
}

Cost cost_for_reader(const ::Plan* plan, const PlanReader& reader) {
  return plan->startup_cost + reader.share * (plan->total_cost - plan->startup_cost);
}

std::set<int> ctes_read_by(const ::Plan* plan) {
  std::set<int> ctes;
  any_plan(plan, [&](const ::Plan* node) {
    if (IsA(node, CteScan)) ctes.insert(pg::as<CteScan>(node)->ctePlanId);
    return false;
  });
  return ctes;
}

bool reads_marked_rows(const PlannedStmt* statement, const ::Plan* plan) {
  if (statement->rowMarks == NIL && !pg::has_result_relations(statement)) return false;
  const std::vector<PlanRowMark*> marks = pg::elements<PlanRowMark>(statement->rowMarks);
  return any_plan(plan, [&](const ::Plan* node) {
    if (IsA(node, ModifyTable) || IsA(node, LockRows)) return true;
    if (!pg::is_scan(node)) return false;
    const Index entry = pg::as<::Scan>(node)->scanrelid;
    return pg::is_result_relation(statement, entry) ||
           std::ranges::count(marks, entry, &PlanRowMark::rti) != 0;
  });
}

std::vector<::Plan**> places_of_children(::Plan* plan) {
  if (IsA(plan, SubqueryScan)) return {&pg::as<SubqueryScan>(plan)->subplan};
  std::vector<::Plan**> places;
  // Another module's node may know what kind of children it has.
  if (IsA(plan, CustomScan) || IsA(plan, ForeignScan)) return places;
  const List* members = IsA(plan, Append)        ? pg::as<Append>(plan)->appendplans
                        : IsA(plan, MergeAppend) ? pg::as<MergeAppend>(plan)->mergeplans
                                                 : NIL;
  for (int index = 0; index < list_length(members); ++index)
    places.push_back(reinterpret_cast<::Plan**>(&lfirst(list_nth_cell(members, index))));
  for (::Plan** child : {&plan->lefttree, &plan->righttree}) {
    if (*child != nullptr) places.push_back(child);
  }
  return places;
}

}  // namespace offload
