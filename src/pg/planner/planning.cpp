#include "pg/planner/planning.h"

#include <algorithm>
#include <set>

#include "pg/planner/eligibility.h"
#include "pg/planner/hidden_rows.h"

extern "C" {
#include <catalog/pg_class_d.h>
#include <optimizer/optimizer.h>
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

// A condition on another query's row selects for each of those rows, and so becomes a join's.
double rows_by_own_conditions(PlannerInfo* root, RelOptInfo* table) {
  if (!root->parse->hasSubLinks && root->parent_root == nullptr) return table->rows;
  std::vector<RestrictInfo*> own = pg::elements<RestrictInfo>(table->baserestrictinfo);
  const size_t dropped = std::erase_if(own, [&](const RestrictInfo* condition) {
    return pg::any_node(condition->clause, [&](Node* node) {
      return IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
             (root->parent_root != nullptr && IsA(node, Param) &&
              pg::as<Param>(node)->paramkind == PARAM_EXEC);
    });
  });
  if (dropped == 0) return table->rows;
  return table->tuples *
         pg::call(clauselist_selectivity, root, pg::to_list(own), 0, JOIN_INNER, nullptr);
}

}  // namespace

void Planning::note_relation(PlannerInfo* root, RelOptInfo* relation, const RangeTblEntry* entry) {
  NotedRelation& noted = relations_.emplace_back(NotedRelation{root, relation, entry});
  if (entry->rtekind != RTE_RELATION || entry->inh) return;
  table_sizes_.pages += relation->pages;
  table_sizes_.all_visible_pages += relation->pages * relation->allvisfrac;
  noted.mixes_barrier = mixes_barrier_with_caller(root);
  noted.rows = rows_by_own_conditions(root, relation);
  noted.security_levels = security_conditions(root, relation);
}

TableFacts Planning::facts_of(const RangeTblEntry* finished) {
  for (size_t position = positions_.empty() ? 0 : relations_.size(); position < relations_.size();
       ++position)
    positions_[relations_[position].entry->eref] = position;
  const auto found = positions_.find(finished->eref);
  if (found == positions_.end()) throw Declined{"another module has planned the scan"};
  const auto& [root, table, entry, mixes_barrier, rows, security_levels] =
      relations_[found->second];
  if (const std::optional<Declined> obstacle = find_obstacle(table, entry, mixes_barrier))
    throw *obstacle;

  TableFacts facts{
      .rows = {rows, table->tuples},
      .allows_workers = root->glob->parallelModeOK &&
                        pg::call(get_rel_persistence, entry->relid) != RELPERSISTENCE_TEMP};
  for (const std::vector<Expr*>& level : security_levels) {
    if (!std::exchange(facts.hides_rows, true)) facts.lowest_policies = level.size();
    facts.policies.insert(facts.policies.end(), level.begin(), level.end());
  }
  return facts;
}

PlannerInfo* Planning::top_query() const {
  PlannerInfo* root = relations_.front().root;
  while (root->parent_root != nullptr) root = root->parent_root;
  return root;
}

bool Planning::any_query(const std::function<bool(PlannerInfo*)>& test) const {
  const std::vector<PlannerInfo*> subqueries =
      pg::elements<PlannerInfo>(top_query()->glob->subroots);
  std::set<PlannerInfo*> roots(subqueries.begin(), subqueries.end());
  for (const NotedRelation& noted : relations_) {
    for (PlannerInfo* root = noted.root; root != nullptr; root = root->parent_root)
      roots.insert(root);
  }
  roots.erase(nullptr);
  return std::ranges::any_of(roots, test);
}

}  // namespace offload
