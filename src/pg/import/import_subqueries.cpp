// Imports the subqueries in expressions, as joins or as values that are computed first.
#include <algorithm>

#include "pg/compat/versions.h"
#include "pg/import/decorrelation.h"
#include "pg/import/importer.h"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

bool is_never_null(const Operator& op, const Var* column) {
  if (const auto* scan = op.as<ScanOperator>()) {
    return op.id == column->varno && std::ranges::all_of(scan->tables, [&](const auto& table) {
             return pg::call(pg::is_declared_not_null, table.oid, column->varattno);
           });
  }
  const auto* join = op.as<JoinOperator>();
  return join != nullptr &&
         (is_never_null(*op.inputs[0], column) ||
          (join->kind == JoinKind::Inner && is_never_null(*op.inputs[1], column)));
}

// The comparisons of IN and its kin, which are null only if an operand is.
void add_operands(Expr* test, std::vector<Expr*>& left, std::vector<Expr*>& right) {
  if (IsA(test, BoolExpr) && !is_notclause(test)) {
    for (Expr* part : pg::elements<Expr>(pg::as<BoolExpr>(test)->args))
      add_operands(part, left, right);
  } else if (IsA(test, RowCompareExpr)) {
    std::ranges::copy(pg::elements<Expr>(pg::as<RowCompareExpr>(test)->largs),
                      std::back_inserter(left));
    std::ranges::copy(pg::elements<Expr>(pg::as<RowCompareExpr>(test)->rargs),
                      std::back_inserter(right));
  } else if (IsA(test, OpExpr) && list_length(pg::as<OpExpr>(test)->args) == 2) {
    left.push_back(pg::as<Expr>(linitial(pg::as<OpExpr>(test)->args)));
    right.push_back(pg::as<Expr>(lsecond(pg::as<OpExpr>(test)->args)));
  } else {
    throw Declined{"a subquery is compared in a way that the device does not support"};
  }
}

std::vector<Expr*> null_tests(const std::vector<Expr*>& operands, const Operator& side) {
  std::vector<Expr*> tests;
  for (Expr* operand : operands) {
    const Expr* plain = pg::without_relabelling(operand);
    if (!IsA(plain, Var) || !is_never_null(side, pg::as<Var>(plain)))
      tests.push_back(pg::make_null_test(operand, IS_NULL));
  }
  return tests;
}

}  // namespace

Imported Importer::import_subplan(int plan_id, Surroundings surroundings) {
  auto* plan = pg::as<::Plan>(list_nth(request_.statement->subplans, plan_id - 1));
  if (plan == nullptr) throw Declined{"a subquery is not available to a parallel worker"};
  findings_.subplans.push_back(plan_id);
  surroundings.is_in_subquery = true;
  const ::Plan* caller = current_;
  Imported imported = import_within(plan, std::move(surroundings));
  current_ = caller;
  return imported;
}

Expr* Importer::translate_parameter(Param* parameter, const Scope& scope) {
  if (parameter->paramkind != PARAM_EXEC) return &parameter->xpr;
  for (const auto* bound : {&scope.parameters, &std::as_const(surroundings_.parameters)}) {
    if (bound->contains(parameter->paramid)) return bound->at(parameter->paramid);
  }

  SubPlan* subplan = request_.facts.scalar_subquery(parameter->paramid);
  if (subplan == nullptr) return &parameter->xpr;
  if (std::ranges::count(findings_.scalars, subplan, &ScalarSubquery::subplan) == 0) {
    if (reads_bound_parameter(exec_subplan_get_plan(request_.statement, subplan)))
      throw Declined{"a subquery within a subquery depends on the outer query"};
    Imported result =
        import_subplan(subplan->plan_id, {.is_speculative = true, .allows_uploads = false});
    findings_.scalars.push_back({subplan, std::move(result)});
  }
  auto* shadow = pg::make_node<Param>(T_Param);
  *shadow = *parameter;
  shadow->paramid += request_.facts.shadow_parameters;
  return &shadow->xpr;
}

// PostgreSQL can run a subquery that is only returned, for each row of the result.
Expr* Importer::translate_subquery(SubPlan* subplan, const Scope& scope, const Operator*& op) {
  const Operator* joined = op;
  const ::Plan* caller = current_;
  Expr* value = nullptr;
  Declined reason;
  if (attempt([&] { value = import_subquery(subplan, scope, joined); }, reason)) {
    op = joined;
    return value;
  }
  current_ = caller;
  const ::Plan* plan = exec_subplan_get_plan(request_.statement, subplan);
  if (!scope.is_output || plan == nullptr || reads_bound_parameter(plan) ||
      request_.facts.has_volatile_functions)
    throw Declined{reason.reason, reason.advice};
  findings_.leaves_subqueries = true;
  return pg::transform_children(&subplan->xpr,
                                [&](Expr* part) { return translate(part, scope, op); });
}

Expr* Importer::import_subquery(SubPlan* subplan, const Scope& scope, const Operator*& op) {
  const SubLinkType type = subplan->subLinkType;
  if (type != EXISTS_SUBLINK && type != ANY_SUBLINK && type != ALL_SUBLINK && type != EXPR_SUBLINK)
    throw Declined{"a subquery that makes an array or a row is not available on the device"};

  Surroundings of_inner = surroundings_;
  of_inner.is_speculative = true;
  of_inner.allows_uploads = of_inner.allows_uploads && !scope.is_lazy;
  const std::vector<Expr*> arguments = pg::elements<Expr>(subplan->args);
  for (size_t index = 0; index < arguments.size(); ++index)
    of_inner.parameters[list_nth_int(subplan->parParam, index)] =
        translate(arguments[index], scope, op);
  Imported inner = import_subplan(subplan->plan_id, std::move(of_inner));

  if (type == EXPR_SUBLINK) {
    op = join_dependent(pool_, {JoinKind::Single}, op, inner.op, inner.outputs, current_).op;
    return inner.outputs.front();
  }
  if (type == EXISTS_SUBLINK) {
    std::vector<Expr*> none;
    const DependentJoin join =
        join_dependent(pool_, {JoinKind::Mark}, op, inner.op, none, current_);
    op = join.op;
    return join.has_match;
  }

  Scope of_test = scope;
  for (int index = 0; index < list_length(subplan->paramIds); ++index)
    of_test.parameters[list_nth_int(subplan->paramIds, index)] = inner.outputs.at(index);
  Expr* test = translate(pg::as<Expr>(subplan->testexpr), of_test, op);
  return import_quantified(subplan, test, inner, op);
}

// ANY is true if a row passes the test, and ALL false if one fails it. Otherwise either is null if
// the test is for some row. That takes a null on one side or the other, each of which gets a join.
Expr* Importer::import_quantified(SubPlan* subplan, Expr* test, const Imported& inner,
                                  const Operator*& op) {
  const auto exists = [&](std::vector<Expr*> clauses, bool is_rare) {
    std::vector<Expr*> none;
    const DependentJoin join = join_dependent(pool_, {JoinKind::Mark, std::move(clauses), is_rare},
                                              op, inner.op, none, current_);
    op = join.op;
    return join.has_match;
  };
  std::vector<Expr*> left;
  std::vector<Expr*> right;
  add_operands(test, left, right);
  const std::vector<Expr*> left_nulls = null_tests(left, *op);
  const std::vector<Expr*> right_nulls = null_tests(right, *inner.op);

  const bool is_any = subplan->subLinkType == ANY_SUBLINK;
  Expr* decisive = is_any ? test : pg::as<Expr>(pg::call(negate_clause, pg::as<Node>(test)));
  Expr* is_decided = exists(pg::elements<Expr>(pg::call(make_ands_implicit, decisive)), false);
  std::vector<Expr*> is_unknown;
  for (const std::vector<Expr*>* nulls : {&left_nulls, &right_nulls}) {
    if (!nulls->empty() && !(is_any && subplan->unknownEqFalse))
      is_unknown.push_back(exists({pg::make_or(*nulls), pg::make_null_test(test, IS_NULL)}, true));
  }
  Expr* passes = is_decided;
  if (!is_unknown.empty()) {
    passes = pg::make_case(
        is_decided, pg::make_boolean(true),
        pg::make_case(pg::make_not(pg::make_or(is_unknown)), pg::make_boolean(false)));
  }
  return is_any ? passes : pg::make_not(passes);
}

}  // namespace offload
