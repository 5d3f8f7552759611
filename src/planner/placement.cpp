#include "planner/placement.h"

#include <algorithm>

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

}  // namespace

// As the planner's own order_qual_clauses, which is not exported.
std::vector<RestrictInfo*> in_scan_order(PlannerInfo* root, List* clauses) {
  std::vector<RestrictInfo*> ordered = pg::elements<RestrictInfo>(clauses);
  std::ranges::stable_sort(ordered, {}, [&](RestrictInfo* clause) {
    QualCost cost;
    pg::call(cost_qual_eval_node, &cost, pg::as<Node>(clause), root);
    const bool is_promoted = clause->leakproof && cost.per_tuple < 10 * cpu_operator_cost;
    return std::pair(is_promoted ? 0 : clause->security_level, cost.per_tuple);
  });
  return ordered;
}

PlacedScan place_conditions(Index table, const std::vector<RestrictInfo*>& clauses,
                            const std::vector<GroupOutput>& outputs) {
  PlacedScan placed;
  Lowering lowering(table);
  HostConditions on_host;
  for (RestrictInfo* clause : clauses) {
    if (clause->pseudoconstant) continue;
    const bool keeps_place = clause->security_level > 0 && !clause->leakproof;
    try {
      on_host.check_may_overtake(clause);
      lowering.add_condition(clause->clause, keeps_place);
      placed.conditions.push_back(
          {clause, keeps_place ? Placement::DeviceInOrder : Placement::Device});
    } catch (Declined& declined) {
      if (!outputs.empty()) throw Declined{"a condition on the table stays on the host"};
      on_host.add(clause);
      placed.conditions.push_back({clause, Placement::Host, std::move(declined)});
    }
  }
  if (!outputs.empty()) lower_grouping(lowering, outputs);
  placed.lowered = std::move(lowering.scan());
  return placed;
}

}  // namespace offload
