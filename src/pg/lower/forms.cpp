#include "pg/lower/forms.h"

#include <algorithm>

#include "pg/lower/functions/json.h"
#include "pg/lower/hoisting.h"
#include "pg/lower/lists.h"
#include "pg/lower/registry.h"
#include "pg/lower/unsupported.h"

extern "C" {
#include <access/stratnum.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

NodeId lower_operator(Lowering& lowering, Oid operator_id, Expr* left, Expr* right, Oid collation) {
  return lowering.lower_call(pg::call(get_opcode, operator_id), {left, right}, collation);
}

// Graph::choose for two values of one SQL type, which the device may hold in different forms.
NodeId choose_value(Lowering& lowering, Oid type, NodeId condition, NodeId then, NodeId otherwise) {
  Graph& graph = lowering.graph();
  if (graph[then].op == Op::Null) then = graph.null(graph.type(otherwise));
  if (graph[otherwise].op == Op::Null) otherwise = graph.null(graph.type(then));
  if (graph.type(then) != graph.type(otherwise)) {
    const auto unify = sql_type(type).unify;
    if (unify == nullptr)
      throw Declined{"it chooses between values that the device holds differently"};
    unify(lowering, then, otherwise);
  }
  return graph.choose(condition, then, otherwise);
}

// A plain NULL then takes the form of the other branch, instead of widening it.
NodeId lower_branch(Lowering& lowering, Expr* branch) {
  if (!is_null_constant(branch)) return lowering.lower(branch);
  return lowering.graph().null(sql_type(pg::type_of(branch)).device_type);
}

NodeId lower_junction(Lowering& lowering, const BoolExpr* junction) {
  Graph& graph = lowering.graph();
  const std::vector<Expr*> operands = operands_with_lists(junction);
  NodeId result = lowering.lower_as(operands.front(), kBoolean);
  if (junction->boolop == NOT_EXPR) return graph.negate(result);
  for (Expr* operand : std::span(operands).subspan(1)) {
    const NodeId next = lowering.lower_as(operand, kBoolean);
    result = junction->boolop == AND_EXPR ? graph.both(result, next) : graph.either(result, next);
  }
  return result;
}

NodeId lower_null_test(Lowering& lowering, const NullTest* test) {
  if (test->argisrow) {
    throw Declined{"it tests each field of a row for NULL",
                   "If it is the row of a table, test its columns one by one."};
  }
  const NodeId is_null = lower_is_null(lowering, test->arg);
  return test->nulltesttype == IS_NULL ? is_null : lowering.graph().negate(is_null);
}

NodeId lower_boolean_test(Lowering& lowering, const BooleanTest* test) {
  Graph& graph = lowering.graph();
  const NodeId value = lowering.lower_as(test->arg, kBoolean);
  const auto is_true = [&](NodeId input) {
    const NodeId yes = graph.boolean(true);
    return graph.choose(input, yes, graph.boolean(false));
  };
  switch (test->booltesttype) {
    case IS_TRUE: return is_true(value);
    case IS_NOT_TRUE: return graph.negate(is_true(value));
    case IS_FALSE: return is_true(graph.negate(value));
    case IS_NOT_FALSE: return graph.negate(is_true(graph.negate(value)));
    case IS_UNKNOWN: return graph.is_null(value);
    default: return graph.negate(graph.is_null(value));
  }
}

// Rules look at the expressions that they are given, so a WHEN gets the subject itself in place of
// its placeholder. The two forms that have placeholders of their own are left as they are.
Node* with_subject(Node* node, void* subject) {
  if (node == nullptr || IsA(node, CaseExpr) || IsA(node, ArrayCoerceExpr)) return node;
  if (IsA(node, CaseTestExpr)) return static_cast<Node*>(subject);
  return pg::mutate_children(node, with_subject, subject);
}

NodeId lower_case(Lowering& lowering, const CaseExpr* choice) {
  NodeId result = lower_branch(lowering, choice->defresult);
  std::vector<CaseWhen*> branches = pg::elements<CaseWhen>(choice->args);
  std::ranges::reverse(branches);
  for (const CaseWhen* branch : branches) {
    Expr* test = branch->expr;
    if (choice->arg != nullptr)
      test = pg::as<Expr>(pg::call(with_subject, pg::as<Node>(test), choice->arg));
    const NodeId taken = lowering.lower_as(test, kBoolean);
    result = choose_value(lowering, choice->casetype, taken, lower_branch(lowering, branch->result),
                          result);
  }
  return result;
}

NodeId lower_coalesce(Lowering& lowering, const CoalesceExpr* choice) {
  const std::vector<Expr*> operands = pg::elements<Expr>(choice->args);
  NodeId result = lowering.lower(operands.back());
  for (size_t index = operands.size() - 1; index-- > 0;) {
    const NodeId value = lowering.lower(operands[index]);
    result = choose_value(lowering, choice->coalescetype, lowering.graph().is_null(value), result,
                          value);
  }
  return result;
}

NodeId lower_nullif(Lowering& lowering, const NullIfExpr* test) {
  Graph& graph = lowering.graph();
  const std::vector<Expr*> operands = pg::elements<Expr>(test->args);
  const NodeId equal =
      lower_operator(lowering, test->opno, operands[0], operands[1], test->inputcollid);
  const NodeId value = lowering.lower(operands[0]);
  return graph.choose(equal, graph.null(graph.type(value)), value);
}

NodeId lower_distinct(Lowering& lowering, const DistinctExpr* test) {
  Graph& graph = lowering.graph();
  const std::vector<Expr*> operands = pg::elements<Expr>(test->args);
  const NodeId equal =
      lower_operator(lowering, test->opno, operands[0], operands[1], test->inputcollid);
  const NodeId left_is_null = lower_is_null(lowering, operands[0]);
  const NodeId one_is_null =
      graph.compare(Comparison::NotEqual, left_is_null, lower_is_null(lowering, operands[1]));
  const NodeId unequal = graph.negate(equal);
  return graph.choose(graph.is_null(equal), one_is_null, unequal);
}

// GREATEST and LEAST evaluate every operand, ignore nulls, and keep the first of equal values.
NodeId lower_extreme(Lowering& lowering, const MinMaxExpr* extreme) {
  Graph& graph = lowering.graph();
  const Oid type = extreme->minmaxtype;
  const TypeCacheEntry* order =
      pg::call(lookup_type_cache, type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
  const Oid beats = extreme->op == IS_GREATEST ? order->gt_opr : order->lt_opr;
  if (beats == InvalidOid) throw Declined{"it orders values of a type that has no order"};
  const std::vector<Expr*> operands = pg::elements<Expr>(extreme->args);
  Expr* best = operands.front();
  for (Expr* next : std::span(operands).subspan(1)) {
    const NodeId so_far = lowering.lower(best);
    const NodeId wins = lower_operator(lowering, beats, next, best, extreme->inputcollid);
    const NodeId taken = graph.either(graph.is_null(so_far), wins);
    best =
        lowering.stand_in(choose_value(lowering, type, taken, lowering.lower(next), so_far), type);
  }
  return lowering.lower(best);
}

Oid equality_beside(Oid ordering, Oid family) {
  Oid left = InvalidOid;
  Oid right = InvalidOid;
  pg::call(op_input_types, ordering, &left, &right);
  const Oid equality = pg::call(get_opfamily_member, family, left, right, BTEqualStrategyNumber);
  if (equality == InvalidOid) throw Declined{"it compares rows by an order that has no equality"};
  return equality;
}

// The first pair that is not equal decides, and those after it are not evaluated.
NodeId lower_row_comparison(Lowering& lowering, const RowCompareExpr* rows) {
  const std::vector<Expr*> left = pg::elements<Expr>(rows->largs);
  const std::vector<Expr*> right = pg::elements<Expr>(rows->rargs);
  const auto compare = [&](int pair, Oid operator_id) {
    return lower_operator(lowering, operator_id, left[pair], right[pair],
                          list_nth_oid(rows->inputcollids, pair));
  };
  int pair = list_length(rows->opnos) - 1;
  NodeId result = compare(pair, list_nth_oid(rows->opnos, pair));
  while (pair-- > 0) {
    const Oid ordering = list_nth_oid(rows->opnos, pair);
    const NodeId tied =
        compare(pair, equality_beside(ordering, list_nth_oid(rows->opfamilies, pair)));
    result = lowering.graph().choose(tied, result, compare(pair, ordering));
  }
  return result;
}

// A value that is passed by reference costs more to read than a column that only has its nulls.
bool is_worth_reading(Oid type) { return pg::call(get_typbyval, type) && has_sql_type(type); }

}  // namespace

NodeId lower_is_null(Lowering& lowering, Expr* expression) {
  Graph& graph = lowering.graph();
  expression = without_relabelling(expression);
  if (is_argument(expression)) {
    return graph.is_null(lowering.argument(expression, kBoolean,
                                           [](Datum, ArgumentWriter& out) { out.set_words(0); }));
  }
  if (const std::optional<NodeId> input = lowering.input_node(expression))
    return graph.is_null(*input);
  const Var* column = lowering.own_column(expression);
  if (column == nullptr || is_worth_reading(column->vartype))
    return graph.is_null(lowering.lower(expression));
  const auto ignore = [](const char*) -> int64_t { return 0; };
  return graph.is_null(
      lowering.column(integer_source(column->varattno, "nulls", ignore), kInteger));
}

NodeId lower_form(Lowering& lowering, Expr* expression) {
  switch (nodeTag(expression)) {
    case T_RelabelType: return lowering.lower(pg::as<RelabelType>(expression)->arg);
    case T_BoolExpr: return lower_junction(lowering, pg::as<BoolExpr>(expression));
    case T_NullTest: return lower_null_test(lowering, pg::as<NullTest>(expression));
    case T_BooleanTest: return lower_boolean_test(lowering, pg::as<BooleanTest>(expression));
    case T_CaseExpr: return lower_case(lowering, pg::as<CaseExpr>(expression));
    case T_CoalesceExpr: return lower_coalesce(lowering, pg::as<CoalesceExpr>(expression));
    case T_NullIfExpr: return lower_nullif(lowering, pg::as<NullIfExpr>(expression));
    case T_DistinctExpr: return lower_distinct(lowering, pg::as<DistinctExpr>(expression));
    case T_MinMaxExpr: return lower_extreme(lowering, pg::as<MinMaxExpr>(expression));
    case T_RowCompareExpr:
      return lower_row_comparison(lowering, pg::as<RowCompareExpr>(expression));
    case T_ScalarArrayOpExpr: return lower_list(lowering, pg::as<ScalarArrayOpExpr>(expression));
    case T_CoerceViaIO:
      if (const auto cast = lower_json_text_cast(lowering, pg::as<CoerceViaIO>(expression))) {
        return *cast;
      }
      [[fallthrough]];
    default: throw unsupported_form(expression);
  }
}

}  // namespace offload
