// offload.why(): plans a query as EXPLAIN does, and reports on each table that the plan scans.
#include "pg/nodes/scan_node.h"

#include <algorithm>
#include <set>
#include "pg/nodes/join_node.h"
#include "pg/nodes/scan.h"
#include "pg/planner/scan_observer.h"
#include "pg/compat/result_set.h"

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

// Starting the executor checks privileges, and prunes partitions as EXPLAIN shows them.
QueryDesc* plan_and_start(Query* query, char* source) {
  return call_on_source(source, [&] {
    PlannedStmt* plan = pg_plan_query(query, source, CURSOR_OPT_PARALLEL_OK, nullptr);
    QueryDesc* started = CreateQueryDesc(plan, source, GetActiveSnapshot(), InvalidSnapshot,
                                         None_Receiver, nullptr, nullptr, 0);
    ExecutorStart(started, EXEC_FLAG_EXPLAIN_ONLY);
    return started;
  });
}

bool is_table_scan(const Plan* plan) {
  switch (nodeTag(plan)) {
    case T_SeqScan:
    case T_SampleScan:
    case T_IndexScan:
    case T_IndexOnlyScan:
    case T_BitmapHeapScan:
    case T_TidScan:
    case T_TidRangeScan:
    case T_ForeignScan:
    case T_CustomScan: return pg::as<::Scan>(plan)->scanrelid != 0;
    default: return false;
  }
}

struct PlanNodes {
  List* scans = NIL;
  Bitmapset* joined = nullptr;  // the tables under an OffloadJoin's own joins
};

bool collect_nodes(PlanState* state, void* context) {
  auto& nodes = *static_cast<PlanNodes*>(context);
  if (is_table_scan(state->plan)) nodes.scans = lappend(nodes.scans, state);
  if (IsA(state->plan, CustomScan) && pg::as<CustomScan>(state->plan)->methods == &kJoinPlanMethods)
    nodes.joined = bms_add_members(nodes.joined, pg::as<CustomScan>(state->plan)->custom_relids);
  return planstate_tree_walker(
      state, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(collect_nodes)), context);
}

// An OffloadJoin names a partitioned table, and not its partitions.
bool is_joined(int table, const PlanNodes& nodes, const PlannedStmt* plan) {
  return bms_is_member(table, nodes.joined) ||
         std::ranges::any_of(pg::elements<AppendRelInfo>(plan->appendRelations),
                             [&](const AppendRelInfo* link) {
                               return static_cast<int>(link->child_relid) == table &&
                                      is_joined(link->parent_relid, nodes, plan);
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

void report_scans(const QueryDesc* query, ScanObserver& observer, pg::ResultSet& rows) {
  static constexpr std::array kStepNames{"(join)", "(aggregation)", "(top N)"};
  PlanNodes nodes;
  pg::call(collect_nodes, query->planstate, &nodes);
  std::vector<std::pair<PlanState*, ObservedScan>> scans;
  std::set<std::pair<const PlannerInfo*, Step>> offloaded_steps;
  const auto entry_of = [&](const PlanState* state) {
    return rt_fetch(pg::as<::Scan>(state->plan)->scanrelid, query->plannedstmt->rtable);
  };
  for (PlanState* state : pg::elements<PlanState>(nodes.scans)) {
    std::optional<ObservedScan> observed = observer.take(entry_of(state));
    if (!observed) continue;
    const Scan* scan = as_offload_scan(state);
    if (scan != nullptr && scan->feeds(Consumer::Kind::Groups))
      offloaded_steps.emplace(observed->query, Step::Aggregation);
    if (scan != nullptr && scan->feeds(Consumer::Kind::Top))
      offloaded_steps.emplace(observed->query, Step::Top);
    scans.emplace_back(state, std::move(*observed));
  }

  for (const auto& [state, observed] : scans) {
    const RangeTblEntry* entry = entry_of(state);
    const Scan* scan = as_offload_scan(state);
    for (const auto& [condition, declined] : observed.conditions) {
      if (condition == nullptr && !observed.steps.empty()) continue;
      const bool is_offloaded = scan != nullptr && (!declined || scan->has_consumers());
      const Declined verdict = is_offloaded ? Declined{} : declined.value_or(observed.passed_over);
      rows.add({entry->relid, print(condition, observed.table, entry), is_offloaded, verdict.reason,
                verdict.advice});
    }
    for (const auto& [step, reason] : observed.steps) {
      const bool is_offloaded =
          step == Step::Join
              ? is_joined(pg::as<::Scan>(state->plan)->scanrelid, nodes, query->plannedstmt)
              : offloaded_steps.contains({observed.query, step});
      const Declined verdict = is_offloaded ? Declined{} : reason;
      rows.add({entry->relid, std::string(kStepNames.at(static_cast<size_t>(step))), is_offloaded,
                verdict.reason, verdict.advice});
    }
  }
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_why) {
  char* source = text_to_cstring(PG_GETARG_TEXT_PP(0));
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (Query* query : analyze(source)) {
      if (query->commandType == CMD_UTILITY) continue;  // a rule's NOTIFY
      ScanObserver observer;
      QueryDesc* started = plan_and_start(query, source);
      report_scans(started, observer, rows);
      pg::call(ExecutorEnd, started);
      pg::call(FreeQueryDesc, started);
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
