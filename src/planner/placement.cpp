#include "planner/placement.h"

#include <algorithm>

extern "C" {
#include <optimizer/clauses.h>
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

// The device runs before the host, so a condition that goes there overtakes these.
class HostConditions {
 public:
  void add(const RestrictInfo* clause) {
    has_effects_ = has_effects_ || may_have_effects(clause->clause);
    security_level_ = std::min(security_level_, clause->security_level);
  }

  void check_may_overtake(const RestrictInfo* clause) const {
    if (has_effects_) {
      throw Declined{
          "it comes after a volatile condition or a correlated subquery, which must see every row"};
    }
    if (clause->security_level > security_level_ && !clause->leakproof) {
      throw Declined{
          "it is not leakproof, and comes after a row-security or security-barrier condition that "
          "stays on the host"};
    }
  }

 private:
  bool has_effects_ = false;
  Index security_level_ = UINT_MAX;
};

PlacedCondition add_to_device(Lowering& lowering, RestrictInfo* clause) {
  const bool keeps_place = clause->security_level > 0 && !clause->leakproof;
  lowering.add_condition(clause->clause, keeps_place);
  return {clause, keeps_place ? Placement::DeviceInOrder : Placement::Device};
}

bool contains(const void* tree, const Expr* part) {
  return pg::any_node(tree, [&](Node* node) { return pg::call(equal, node, part); });
}

// Only the clauses of the lowest security level see every row.
bool is_behind_barrier(const HostExpression& column, const ScanClauses& clauses) {
  std::vector<RestrictInfo*> on_table = clauses.ordered;
  std::erase_if(on_table, [](const RestrictInfo* clause) { return clause->pseudoconstant; });
  const size_t position = column.earlier_conditions.size();
  const Index level =
      position < on_table.size() ? on_table[position]->security_level : clauses.user_security_level;
  return std::ranges::any_of(
      clauses.ordered, [&](const RestrictInfo* clause) { return clause->security_level < level; });
}

}  // namespace

void check_host_columns(const LoweredScan& scan, const ScanClauses& clauses,
                        const std::vector<Expr*>& inputs) {
  for (const auto& column : scan.host_expressions) {
    if (is_behind_barrier(*column, clauses) &&
        pg::call(contain_leaked_vars, pg::as<Node>(column->expression))) {
      throw Declined{
          "the host would compute an expression that is not leakproof for rows that row security "
          "or a security barrier hides"};
    }
    const auto is_filtered = [&](Expr* input) {
      return IsA(input, Aggref) && pg::as<Aggref>(input)->aggfilter != nullptr &&
             contains(pg::as<Aggref>(input)->args, column->expression);
    };
    if (column->is_guarded && std::ranges::any_of(inputs, is_filtered)) {
      throw Declined{"the host would call a function for rows that an aggregate's FILTER drops",
                     "Write the filter as CASE WHEN ... THEN ... END in the aggregate's argument."};
    }
  }
}

// As the planner's own order_qual_clauses, which is not exported.
ScanClauses in_scan_order(PlannerInfo* root, List* clauses) {
  ScanClauses scan(pg::elements<RestrictInfo>(clauses));
  scan.user_security_level = root->qual_security_level;
  std::ranges::stable_sort(scan.ordered, {}, [&](RestrictInfo* clause) {
    QualCost cost;
    pg::call(cost_qual_eval_node, &cost, pg::as<Node>(clause), root);
    const bool is_promoted = clause->leakproof && cost.per_tuple < 10 * cpu_operator_cost;
    return std::pair(is_promoted ? 0 : clause->security_level, cost.per_tuple);
  });
  return scan;
}

PlacedScan place_conditions(Index table, const ScanClauses& clauses) {
  PlacedScan placed;
  Lowering lowering(table);
  HostConditions on_host;
  for (RestrictInfo* clause : clauses.ordered) {
    if (clause->pseudoconstant) continue;
    try {
      on_host.check_may_overtake(clause);
      placed.conditions.push_back(add_to_device(lowering, clause));
    } catch (Declined& declined) {
      on_host.add(clause);
      placed.conditions.push_back({clause, Placement::Host, std::move(declined)});
    }
  }
  placed.lowered = std::move(lowering.scan());
  return placed;
}

std::vector<PlacedCondition> lower_all_conditions(Lowering& lowering, const ScanClauses& clauses) {
  std::vector<PlacedCondition> conditions;
  try {
    for (RestrictInfo* clause : clauses.ordered) {
      if (!clause->pseudoconstant) conditions.push_back(add_to_device(lowering, clause));
    }
  } catch (const Declined& declined) {
    throw Declined{"a condition on the table stays on the host: " + declined.reason,
                   declined.advice};
  }
  return conditions;
}

}  // namespace offload
