// offload.why(): plans a query as EXPLAIN does, and reports on each table that the plan scans.
#include "pg/nodes/scan_node.h"

#include <algorithm>
#include <set>
#include "pg/compat/result_set.h"
#include "pg/nodes/scan.h"
#include "pg/planner/scan_observer.h"

extern "C" {
#include <executor/executor.h>
#include <nodes/makefuncs.h>
#include <parser/parsetree.h>
#include <tcop/tcopprot.h>
#include <utils/builtins.h>
#include <utils/ruleutils.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// Makes an error point into the query in question, not into the one that called offload.why().
void move_error_position(void* source) {
  if (const int position = geterrposition(); position > 0) {
    errposition(0);
    internalerrposition(position);
    internalerrquery(static_cast<const char*>(source));
  }
}

template <typename Step>
auto call_on_source(char* source, Step step) {
  return pg::call([&] {
    ErrorContextCallback context{error_context_stack, move_error_position, source};
    error_context_stack = &context;
    auto* result = step();
    error_context_stack = context.previous;
    return result;
  });
}

bool is_query(const Node* statement) {
  if (IsA(statement, SelectStmt)) {
    // INTO belongs to the first SELECT of a set operation.
    const auto* first = pg::as<SelectStmt>(statement);
    while (first->larg != nullptr) first = first->larg;
    return first->intoClause == nullptr;
  }
  return IsA(statement, InsertStmt) || IsA(statement, UpdateStmt) || IsA(statement, DeleteStmt) ||
         IsA(statement, MergeStmt);
}

// Rules can make several queries of one statement.
std::vector<Query*> analyze(char* source) {
  const std::vector<RawStmt*> statements =
      pg::elements<RawStmt>(call_on_source(source, [&] { return pg_parse_query(source); }));
  if (statements.size() != 1) {
    throw Error({sqlstate::kInvalidParameterValue, "offload.why takes exactly one statement"});
  }
  if (!is_query(statements[0]->stmt)) {
    throw Error({sqlstate::kFeatureNotSupported, "offload.why takes only a query", "",
                 "Give it a SELECT, INSERT, UPDATE, DELETE or MERGE."});
  }
  return pg::elements<Query>(call_on_source(source, [&] {
    return pg_analyze_and_rewrite_fixedparams(statements[0], source, nullptr, 0, nullptr);
  }));
}

// Starting the executor checks privileges.
QueryDesc* plan_and_start(Query* query, char* source) {
  return call_on_source(source, [&] {
    PlannedStmt* plan = pg_plan_query(query, source, CURSOR_OPT_PARALLEL_OK, nullptr);
    QueryDesc* started = CreateQueryDesc(plan, source, GetActiveSnapshot(), InvalidSnapshot,
                                         None_Receiver, nullptr, nullptr, 0);
    ExecutorStart(started, EXEC_FLAG_EXPLAIN_ONLY);
    return started;
  });
}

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
enum class Stage : uint8_t { Join, Aggregation, Top };
constexpr std::array kStageNames{"(join)", "(aggregation)", "(top N)"};

struct Verdict {
  bool is_offloaded;
  Declined reason;
};

bool is_sorted(const Plan* plan) {
  return IsA(plan, Sort) || IsA(plan, IncrementalSort) || IsA(plan, GatherMerge) ||
         (IsA(plan, Result) && plan->lefttree != nullptr && is_sorted(plan->lefttree));
}

class PlanReport {
 public:
  PlanReport(const PlannedStmt* statement, ScanObserver& observer, pg::ResultSet& rows)
      : statement_(statement), observer_(observer), rows_(rows) {}

  // `above` has the nearest step of each kind, and `reason` is that of the nearest node with one.
  void add(const Plan* plan, std::map<Stage, Verdict> above = {},
           std::optional<Declined> reason = {}) {
    if (plan == nullptr) return;
    if (const std::optional<Declined> own = observer_.reason_for(plan)) reason = own;
    const bool is_offloaded = observer_.is_offloaded(plan);
    if (const std::optional<Stage> stage = stage_of(plan, is_offloaded))
      above[*stage] = {is_offloaded, is_offloaded ? Declined{}
                                     : reason     ? *reason
                                                  : cheaper_in_stock()};
    if (IsA(plan, SubqueryScan) && !is_offloaded) above.clear();
    if (pg::is_table_scan(plan)) add_scan(plan, above);
    for (const Plan* child : pg::child_plans(plan)) add(child, above, reason);
  }

 private:
  static std::optional<Stage> stage_of(const Plan* plan, bool is_offloaded) {
    if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin)) return Stage::Join;
    if (IsA(plan, Agg) || IsA(plan, Group) || IsA(plan, Unique)) return Stage::Aggregation;
    if (IsA(plan, Limit) && (is_offloaded || is_sorted(plan->lefttree))) return Stage::Top;
    return std::nullopt;
  }

  void add_scan(const Plan* plan, const std::map<Stage, Verdict>& above) {
    const RangeTblEntry* entry = rt_fetch(pg::as<::Scan>(plan)->scanrelid, statement_->rtable);
    const std::optional<ObservedScan> observed = observer_.take(entry);
    if (!observed) return;
    for (const auto& [condition, declined] : observed->conditions) {
      if (condition == nullptr && !above.empty()) continue;
      const bool is_offloaded =
          observer_.is_offloaded(plan) || (is_offload_scan(plan) && !declined);
      const Declined verdict = is_offloaded ? Declined{} : declined.value_or(observed->passed_over);
      rows_.add({entry->relid, print(condition, observed->table, entry), is_offloaded,
                 verdict.reason, verdict.advice});
    }
    for (const auto& [stage, verdict] : above) {
      rows_.add({entry->relid, std::string(kStageNames.at(static_cast<size_t>(stage))),
                 verdict.is_offloaded, verdict.reason.reason, verdict.reason.advice});
    }
  }

  const PlannedStmt* statement_;
  ScanObserver& observer_;
  pg::ResultSet& rows_;
};

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_why) {
  char* source = text_to_cstring(PG_GETARG_TEXT_PP(0));
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (Query* query : analyze(source)) {
      if (query->commandType == CMD_UTILITY) continue;  // a rule's NOTIFY
      ScanObserver observer;
      QueryDesc* started = plan_and_start(query, source);
      PlanReport report(started->plannedstmt, observer, rows);
      for (const Plan* subplan : pg::elements<Plan>(started->plannedstmt->subplans))
        report.add(subplan);
      report.add(started->plannedstmt->planTree);
      pg::call(ExecutorEnd, started);
      pg::call(FreeQueryDesc, started);
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
