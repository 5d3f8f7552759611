// offload.why(): plans a query as EXPLAIN does, and reports on each table that the plan scans.
#include "pg/choice/execution.h"
#include "pg/compat/result_set.h"
#include "pg/compat/settings.h"
#include "pg/import/importer.h"
#include "pg/planner/scan_observer.h"
#include "pg/sql/why_parsing.h"

extern "C" {
#include <nodes/makefuncs.h>
#include <parser/parsetree.h>
#include <utils/ruleutils.h>
}

namespace offload {
namespace {

// Takes the planner's own nodes out, and numbers the table 1, as the deparser wants it.
Node* for_printing(Node* node, void* table) {
  if (node == nullptr) return nullptr;
  if (IsA(node, PlaceHolderVar))
    return for_printing(pg::as<Node>(pg::as<PlaceHolderVar>(node)->phexpr), table);
  // The deparser would look for the plan nodes behind subqueries and internal parameters.
  if (IsA(node, SubPlan)) {
    auto* subquery = static_cast<SubPlan*>(copyObjectImpl(node));
    subquery->subLinkType = EXPR_SUBLINK;
    subquery->testexpr = nullptr;
    return pg::as<Node>(subquery);
  }
  if (IsA(node, Param)) {
    auto* parameter = static_cast<Param*>(copyObjectImpl(node));
    parameter->paramkind = PARAM_EXTERN;
    return pg::as<Node>(parameter);
  }
  if (!IsA(node, Var)) return pg::mutate_children(node, for_printing, table);
  const auto* column = pg::as<Var>(node);
  if (static_cast<Index>(column->varno) != *static_cast<Index*>(table)) {
    return pg::as<Node>(makeConst(UNKNOWNOID, -1, InvalidOid, -2,
                                  CStringGetDatum("a column of another table"), false, false));
  }
  return pg::as<Node>(
      makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0));
}

std::string print(Expr* condition, Index table, const RangeTblEntry* entry) {
  if (condition == nullptr) return "";
  return pg::call([&] {
    return deparse_expression(for_printing(pg::as<Node>(condition), &table),
                              deparse_context_for(entry->eref->aliasname, entry->relid), false,
                              false);
  });
}

// The later steps that a table's rows go through.
enum class Stage : uint8_t { Upload, Join, Aggregation, Window, SetOperation, Top };
constexpr std::array kStageNames{"(upload)", "(join)",          "(aggregation)",
                                 "(window)", "(set operation)", "(top N)"};

// An obstacle is empty for what is offloaded.
using Obstacle = std::optional<Declined>;

bool is_sorted(const Plan* plan) {
  return IsA(plan, Sort) || IsA(plan, IncrementalSort) || IsA(plan, GatherMerge) ||
         ((IsA(plan, Result) || IsA(plan, LockRows)) && plan->lefttree != nullptr &&
          is_sorted(plan->lefttree));
}

std::optional<Stage> stage_of(const Plan* plan, bool is_offloaded) {
  if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin)) return Stage::Join;
  if (IsA(plan, Agg) || IsA(plan, Group) || IsA(plan, Unique)) return Stage::Aggregation;
  if (IsA(plan, WindowAgg)) return Stage::Window;
  if (IsA(plan, SetOp) || IsA(plan, RecursiveUnion)) return Stage::SetOperation;
  if (IsA(plan, Limit) && (is_offloaded || is_sorted(plan->lefttree))) return Stage::Top;
  return std::nullopt;
}

class PlanReport {
 public:
  // `passed_over` is why the next run will not use the offloaded plan, if it will not.
  PlanReport(const PlannedStmt* statement, ScanObserver& observer, Obstacle passed_over,
             pg::ResultSet& rows)
      : statement_(statement),
        observer_(observer),
        passed_over_(std::move(passed_over)),
        rows_(rows) {}

  // `above` has for each kind of step the nearest that is not offloaded, if one is not, and
  // `reason` is that of the nearest node with one.
  void add(const Plan* plan, std::map<Stage, Obstacle> above = {}, Obstacle reason = {},
           bool is_under_device = false) {
    if (plan == nullptr) return;
    pg::call(check_stack_depth);
    if (const Obstacle own = observer_.reason_for(plan)) reason = own;
    const bool is_offloaded = observer_.is_offloaded(plan);
    if (!is_offloaded && is_under_device && reason) above[Stage::Upload] = reason;
    if (const std::optional<Stage> stage = stage_of(plan, is_offloaded)) {
      if (!is_offloaded) above[*stage] = obstacle_to_step(plan, reason);
      above.try_emplace(*stage, passed_over_);
    }
    if (pg::is_table_scan(plan)) add_scan(plan, above);
    for (const Plan* child : pg::child_plans(plan)) add(child, above, reason, is_offloaded);
  }

 private:
  [[nodiscard]] Obstacle obstacle_to_step(const Plan* plan, const Obstacle& nearest) const {
    if (IsA(plan, RecursiveUnion)) return unsupported_node(plan);
    if (nearest) return nearest;
    return observer_.searched() == nullptr
               ? passed_over_
               : Declined{"a merge join must be able to go back in its rows"};
  }

  // Returns what keeps a scan off the device, given a condition that a device could test.
  [[nodiscard]] Obstacle obstacle_to_scan(const Plan* plan) const {
    if (is_offload_scan(plan)) return passed_over_;
    if (Obstacle own = observer_.reason_for(plan)) return own;
    return left_to_stock(IsA(plan, SeqScan) ? "each parallel worker scans the table by itself"
                                            : "PostgreSQL reads the table through an index");
  }

  void add_scan(const Plan* plan, const std::map<Stage, Obstacle>& above) {
    const RangeTblEntry* entry = rt_fetch(pg::as<::Scan>(plan)->scanrelid, statement_->rtable);
    const std::optional<ObservedScan> observed = observer_.take(entry);
    if (!observed) return;
    const auto add_row = [&](const std::string& what, const Obstacle& obstacle) {
      const Declined shown = obstacle.value_or(Declined{});
      rows_.add({entry->relid, what, !obstacle, shown.reason, shown.advice});
    };
    for (const auto& [condition, declined] : observed->conditions) {
      if (condition == nullptr && !above.empty()) continue;
      add_row(print(condition, observed->table, entry), observer_.is_offloaded(plan) ? passed_over_
                                                        : declined                   ? declined
                                                                   : obstacle_to_scan(plan));
    }
    for (const auto& [stage, obstacle] : above)
      add_row(kStageNames.at(static_cast<size_t>(stage)), obstacle);
  }

  const PlannedStmt* statement_;
  ScanObserver& observer_;
  Obstacle passed_over_;
  pg::ResultSet& rows_;
};

// Chooses as the executor would.
Obstacle obstacle_to_next_run(PlannedStmt* statement) {
  if (!settings::enabled()) return switched_off();
  const std::optional<Carrier> carrier = Carrier::of(statement);
  if (!carrier) return std::nullopt;
  const Execution execution(statement, *carrier, nullptr);
  return execution.is_offloaded() ? Obstacle() : left_to_stock(execution.reason());
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_why) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    const AskedStatement asked{std::string(pg::bytes_of(PG_GETARG_DATUM(0)))};
    for (Query* query : asked.analyze()) {
      if (query->commandType == CMD_UTILITY) continue;  // a rule's NOTIFY
      ScanObserver observer;
      PlannedStmt* planned = asked.plan(query);
      const PlannedStmt* searched = observer.searched() != nullptr ? observer.searched() : planned;
      PlanReport report(searched, observer, obstacle_to_next_run(planned), rows);
      for (const Plan* subplan : pg::elements<Plan>(searched->subplans)) report.add(subplan);
      report.add(searched->planTree);
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
