#include "pg/planner/hidden_rows.h"

#include <algorithm>
#include <span>

extern "C" {
#include <nodes/makefuncs.h>
#include <optimizer/appendinfo.h>
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// Translates a parent's conditions for a child, as the planner does.
std::vector<Expr*> inherited(PlannerInfo* root, AppendRelInfo* link,
                             const std::vector<Expr*>& conditions) {
  List* translated = NIL;
  for (Expr* condition : conditions) {
    translated = pg::call([&] {
      Node* of_child = adjust_appendrel_attrs(root, pg::as<Node>(condition), 1, &link);
      return list_concat(translated,
                         make_ands_implicit(pg::as<Expr>(eval_const_expressions(root, of_child))));
    });
  }
  return pg::elements<Expr>(translated);
}

std::vector<std::vector<Expr*>> conditions_of_entry(PlannerInfo* root, Index entry) {
  std::vector<std::vector<Expr*>> levels;
  for (const List* level : pg::elements<List>(root->simple_rte_array[entry]->securityQuals))
    levels.push_back(pg::elements<Expr>(level));
  AppendRelInfo* link = root->append_rel_array != nullptr ? root->append_rel_array[entry] : nullptr;
  if (link == nullptr) return levels;
  for (const std::vector<Expr*>& level : conditions_of_entry(root, link->parent_relid))
    levels.push_back(inherited(root, link, level));
  return levels;
}

// Returns whether a condition of WHERE or ON names the view, and is not among those that it has
// kept.
bool has_lost_condition(Node* tree, const RelOptInfo* view) {
  if (IsA(tree, RangeTblRef)) return false;
  const bool is_join = IsA(tree, JoinExpr);
  const std::vector<Node*> parts =
      is_join ? std::vector{pg::as<JoinExpr>(tree)->larg, pg::as<JoinExpr>(tree)->rarg}
              : pg::elements<Node>(pg::as<FromExpr>(tree)->fromlist);
  Node* conditions = is_join ? pg::as<JoinExpr>(tree)->quals : pg::as<FromExpr>(tree)->quals;
  const std::vector<RestrictInfo*> kept = pg::elements<RestrictInfo>(view->baserestrictinfo);
  const auto is_lost = [&](Expr* condition) {
    return std::ranges::count(kept, condition, &RestrictInfo::clause) == 0 &&
           pg::any_node(condition, [&](Node* node) {
             return IsA(node, Var) && static_cast<Index>(pg::as<Var>(node)->varno) == view->relid;
           });
  };
  return std::ranges::any_of(pg::elements<Expr>(pg::as<List>(conditions)), is_lost) ||
         std::ranges::any_of(parts, [&](Node* part) { return has_lost_condition(part, view); });
}

// The planner takes what it pushes down out of the view's clauses, but leaves their lowest level.
bool may_have_pushed_down(const PlannerInfo* caller, const RelOptInfo* view) {
  const RangeTblEntry* entry = caller->simple_rte_array[view->relid];
  if (entry->rtekind != RTE_SUBQUERY || !entry->security_barrier || view->subroot != nullptr ||
      view->baserestrict_min_security == UINT_MAX)
    return false;
  return view->reloptkind != RELOPT_BASEREL || entry->securityQuals != NIL ||
         has_lost_condition(pg::as<Node>(caller->parse->jointree), view);
}

}  // namespace

std::vector<std::vector<Expr*>> security_conditions(PlannerInfo* root, const RelOptInfo* table) {
  return conditions_of_entry(root, table->relid);
}

// A subquery is not told which entry it stands for, so any view that has no plan yet may be it.
bool mixes_barrier_with_caller(const PlannerInfo* root) {
  for (const PlannerInfo* caller = root->parent_root; caller != nullptr;
       caller = caller->parent_root) {
    for (const RelOptInfo* view :
         std::span(caller->simple_rel_array, caller->simple_rel_array_size)) {
      if (view != nullptr && may_have_pushed_down(caller, view)) return true;
    }
  }
  return false;
}

}  // namespace offload
