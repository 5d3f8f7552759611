#include "pg/planner/streaming_scans.h"

#include "pg/compat/expressions.h"
#include "pg/planner/custom_paths.h"
#include "pg/planner/placement.h"

extern "C" {
#include <optimizer/cost.h>
}

namespace offload {
namespace {

// Each policy after those of the lowest level gets a level of its own.
ScanClauses clauses_of(const ::Scan* scan, const TableFacts& facts) {
  ScanClauses clauses;
  for (Expr* condition : pg::elements<Expr>(scan->plan.qual))
    clauses.push_back({condition, static_cast<Index>(facts.policies.size())});
  for (Index number = 0; number < facts.policies.size(); ++number) {
    const Expr* policy = pg::transform(facts.policies[number], [&](Expr* part) {
      return IsA(part, Var) ? pg::make_variable(static_cast<int>(scan->scanrelid),
                                                pg::as<Var>(part)->varattno, part)
                            : nullptr;
    });
    const auto own = std::ranges::find_if(
        clauses, [&](const ScanClause& one) { return pg::is_equal(one.clause, policy); });
    if (own != clauses.end()) {
      own->security_level =
          std::min(own->security_level, number < facts.lowest_policies ? 0 : number);
    } else if (!pg::variables_in(policy).empty()) {
      throw Declined{"the planner has rewritten one of its row-security conditions"};
    }
  }
  return clauses;
}

}  // namespace

FoundScan find_streaming_scan(::Plan** place, Oid table, const TableFacts& facts,
                              const PlanReader& reader) {
  const auto* scan = pg::as<::Scan>(*place);
  const ScanClauses clauses = clauses_of(scan, facts);
  const PlacedScan placed = place_conditions(scan->scanrelid, clauses);
  if (!placed.uses_device()) throw placed.conditions.front().declined;

  FoundScan found{place,
                  {.conditions = placed.in_order_of(clauses),
                   .may_stop_early = reader.share < 1 || !bms_is_empty(scan->plan.extParam)}};
  List* on_host = NIL;
  for (const PlannedCondition& condition : found.plan.conditions) {
    if (condition.placement == Placement::Host)
      on_host = pg::call(lappend, on_host, condition.expression);
  }
  QualCost host{};
  pg::call(cost_qual_eval, &host, on_host, nullptr);
  found.demand = demand_of(placed.lowered, table, facts.rows, cpu_tuple_cost + host.per_tuple);
  return found;
}

void replace_scan(const FoundScan& found) {
  CustomScan* node = make_scan_node(found.plan);
  node->scan = *pg::as<::Scan>(*found.place);
  node->scan.plan.type = T_CustomScan;
  node->scan.plan.qual = NIL;
  *found.place = &node->scan.plan;
}

}  // namespace offload
