#include "pg/nodes/plan/expression_printer.h"

#include "pg/compat/versions.h"
#include "pg/import/statement_facts.h"

extern "C" {
#include <utils/ruleutils.h>
}

namespace offload {
namespace {

Expr* placeholder(const char* text) {
  return &pg::call(makeConst, UNKNOWNOID, -1, InvalidOid, -2, CStringGetDatum(text), false, false)
              ->xpr;
}

// The deparser names a parameter after the subquery that sets it, but looks for that only in the
// node and its ancestors. Most of ours belong to PostgreSQL's subtree.
List* init_plans_of(PlannedStmt* statement) {
  List* all = NIL;
  pg::for_each_plan(statement,
                    [&](const ::Plan* plan) { all = pg::call(list_concat, all, plan->initPlan); });
  return all;
}

}  // namespace

char* ExpressionPrinter::print(Expr* expression) {
  uploads_ = nullptr;
  Expr* named = in_query_terms(expression);
  auto* reader = pg::make_node<Result>(T_Result);
  reader->plan.lefttree = uploads_;
  if (pg::any_node(named, [](Node* node) { return IsA(node, Param); }))
    reader->plan.initPlan = init_plans_of(output_->pstmt);
  return pg::call([&] {
    List* context = set_deparse_context_plan(output_->deparse_cxt, &reader->plan, ancestors_);
    return deparse_expression(pg::as<Node>(named), context, output_->verbose || names_tables,
                              false);
  });
}

Expr* ExpressionPrinter::in_query_terms(Expr* expression) {
  return pg::transform(expression, [&](Expr* part) -> Expr* {
    if (IsA(part, Var)) return column_in_query_terms(pg::as<Var>(part));
    Param* parameter = shadowed_parameter(part, shadow_parameters_);
    if (parameter != nullptr) parameter->paramkind = PARAM_EXTERN;
    return pg::as<Expr>(parameter);
  });
}

Expr* ExpressionPrinter::column_in_query_terms(Var* column) {
  if (Expr* definition = pool_.definition_of(column)) return in_query_terms(definition);
  const Operator& owner = pool_.owner_of(column);
  if (const auto* scan = owner.as<ScanOperator>())
    return pg::make_variable(static_cast<int>(scan->tables.front().entry), column->varattno,
                             &column->xpr);
  if (const auto* window = owner.as<WindowOperator>()) {
    constexpr std::array kNames{
        "row_number",        "rank",        "dense_rank", "rows in partition",
        "rows to last peer", "lag or lead", "nth_value",  "last_value"};
    const WindowFunction& function = window->functions.at(column->varattno - 1);
    return function.result == WindowResult::Aggregate
               ? in_query_terms(function.value)
               : placeholder(kNames.at(static_cast<size_t>(function.result)));
  }
  if (const auto* host = owner.as<HostOperator>()) {
    if (column->varattno <= std::ssize(host->keys))
      return in_query_terms(host->keys[column->varattno - 1]);
    if (host->task == HostOperator::Task::Unnest)
      return placeholder(column->varattno == 2 ? "element" : "ordinality");
    return in_query_terms(host->task == HostOperator::Task::Rank ? host->keys.front()
                                                                 : host->expression);
  }
  const auto* upload = owner.as<UploadOperator>();
  if (upload == nullptr) return placeholder("match");

  // The deparser follows a column through a plan's children, so each gets a join that adds it.
  ::Plan* join = &pg::make_node<NestLoop>(T_NestLoop)->join.plan;
  const int earlier = uploads_ == nullptr ? 0 : list_length(uploads_->targetlist);
  for (int position = 1; position <= earlier + 1; ++position) {
    Expr* value = position <= earlier
                      ? pg::make_variable(OUTER_VAR, position, &column->xpr)
                      : pg::make_variable(INNER_VAR, column->varattno, &column->xpr);
    join->targetlist = pg::call(lappend, join->targetlist,
                                pg::call(makeTargetEntry, value, position, nullptr, false));
  }
  join->righttree = upload->plan;
  join->lefttree = std::exchange(uploads_, join);
  return pg::make_variable(OUTER_VAR, earlier + 1, &column->xpr);
}

List* ExpressionPrinter::subqueries_in(const std::vector<Expr*>& expressions, const EState* query) {
  List* states = NIL;
  pg::any_node(pg::to_list(expressions), [&](Node* node) {
    if (!IsA(node, SubPlan)) return false;
    auto* state = pg::make_node<SubPlanState>(T_SubPlanState);
    state->subplan = pg::as<SubPlan>(pg::call(copyObjectImpl, node));
    state->planstate =
        pg::as<PlanState>(list_nth(query->es_subplanstates, state->subplan->plan_id - 1));
    for (int index = 0; index < list_length(state->subplan->args); ++index) {
      void*& argument = lfirst(list_nth_cell(state->subplan->args, index));
      uploads_ = nullptr;
      Expr* named = in_query_terms(pg::as<Expr>(argument));
      argument = uploads_ == nullptr ? named : placeholder(print(pg::as<Expr>(argument)));
    }
    states = pg::call(lappend, states, state);
    return false;
  });
  return states;
}

void ExpressionPrinter::show_all(const char* label, const std::vector<Expr*>& conditions) {
  if (!conditions.empty())
    pg::call(ExplainPropertyText, label, print(pg::make_and(conditions)), output_);
}

void ExpressionPrinter::show_list(const char* label, const std::vector<Expr*>& expressions) {
  List* texts = NIL;
  for (Expr* expression : expressions) texts = pg::call(lappend, texts, print(expression));
  if (texts != NIL) pg::call(ExplainPropertyList, label, texts, output_);
}

void ExpressionPrinter::show_order(const char* label, const std::vector<SortKey>& keys) {
  List* texts = NIL;
  for (const SortKey& key : keys) {
    const bool is_descending = !pg::call(pg::is_less_than, key.ordering);
    const std::string text =
        format_text("{}{}{}", print(key.expression), is_descending ? " DESC" : "",
                    key.nulls_first == is_descending ? ""
                    : key.nulls_first                ? " NULLS FIRST"
                                                     : " NULLS LAST");
    texts = pg::call(lappend, texts, pg::call(pstrdup, text.c_str()));
  }
  if (texts != NIL) pg::call(ExplainPropertyList, label, texts, output_);
}

}  // namespace offload
