#include "pg/planner/placement.h"

#include <algorithm>

#include "pg/planner/hidden_rows.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// A subquery that runs for each row may hide a volatile function.
bool may_have_effects(Expr* condition) {
  return pg::call(contain_volatile_functions, pg::as<Node>(condition)) ||
         pg::any_node(condition, [](Node* node) {
           return IsA(node, SubPlan) && !pg::as<SubPlan>(node)->useHashTable;
         });
}

// The device runs before the host, so a condition that goes there overtakes those that stay on the
// host.
class HostConditions {
 public:
  void note_effects_of(const ScanClause& one) {
    has_effects_ = has_effects_ || may_have_effects(one.clause);
  }

  void add(const ScanClause& one) {
    note_effects_of(one);
    security_level_ = std::min(security_level_, one.security_level);
  }

  void check_may_overtake(const ScanClause& one) const {
    if (has_effects_) {
      throw Declined{
          "it comes after a volatile condition or a correlated subquery, which must see every row"};
    }
    // Not even a leakproof condition may overtake a lower level: only the pages on which a row
    // passes it would be fetched.
    if (one.security_level > security_level_) {
      throw Declined{
          "it comes after a row-security or security-barrier condition that stays on the host"};
    }
  }

 private:
  bool has_effects_ = false;
  Index security_level_ = UINT_MAX;
};

PlacedCondition add_to_device(Lowering& lowering, const ScanClause& one) {
  lowering.add_condition(one.clause, one.security_level > 0);
  return {one.clause, Placement::Device};
}

}  // namespace

ScanClauses scan_clauses(PlannerInfo* root, const RelOptInfo* table,
                         const std::vector<RestrictInfo*>& in_order) {
  const std::vector<std::vector<Expr*>> levels = security_conditions(root, table);
  ScanClauses scan;
  for (RestrictInfo* clause : in_order) {
    if (!clause->pseudoconstant)
      scan.push_back({clause->clause, static_cast<Index>(levels.size())});
  }
  for (Index level = 0; level < levels.size(); ++level) {
    for (Expr* condition : levels[level]) {
      const auto found = std::ranges::find_if(
          scan, [&](const ScanClause& one) { return pg::call(equal, one.clause, condition); });
      if (found != scan.end()) {
        found->security_level = std::min(found->security_level, level);
      } else if (pg::call(contain_var_clause, pg::as<Node>(condition))) {
        // The planner has replaced this equality by others that imply it.
        scan.push_back({condition, level});
      }
    }
  }
  return scan;
}

// Orders the clauses as the planner's own order_qual_clauses does, which is not exported.
ScanClauses scan_clauses(PlannerInfo* root, const RelOptInfo* table) {
  std::vector<RestrictInfo*> clauses = pg::elements<RestrictInfo>(table->baserestrictinfo);
  std::ranges::stable_sort(clauses, {}, [&](RestrictInfo* clause) {
    QualCost cost;
    pg::call(cost_qual_eval_node, &cost, pg::as<Node>(clause), root);
    const bool is_promoted = clause->leakproof && cost.per_tuple < 10 * cpu_operator_cost;
    return std::pair(is_promoted ? 0 : clause->security_level, cost.per_tuple);
  });
  return scan_clauses(root, table, clauses);
}

std::vector<PlannedCondition> PlacedScan::in_order_of(const ScanClauses& clauses) const {
  std::vector<PlannedCondition> planned;
  planned.reserve(clauses.size());
  for (const auto& [clause, level] : clauses)
    planned.push_back({clause,
                       std::ranges::find(conditions, clause, &PlacedCondition::clause)->placement,
                       level});
  return planned;
}

PlacedScan place_conditions(Index table, const ScanClauses& clauses) {
  PlacedScan placed;
  Lowering lowering(table);
  HostConditions on_host;
  // A volatile condition that reads no column may even come before row security.
  Index lowest_later = UINT_MAX;
  for (auto one = clauses.rbegin(); one != clauses.rend(); ++one) {
    if (one->security_level > lowest_later) on_host.note_effects_of(*one);
    lowest_later = std::min(lowest_later, one->security_level);
  }
  for (const ScanClause& one : by_security_level(clauses)) {
    try {
      on_host.check_may_overtake(one);
      placed.conditions.push_back(add_to_device(lowering, one));
    } catch (Declined& declined) {
      on_host.add(one);
      placed.conditions.push_back({one.clause, Placement::Host, std::move(declined)});
    }
  }
  placed.lowered = std::move(lowering.scan());
  return placed;
}

}  // namespace offload
