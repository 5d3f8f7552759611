#include "lowering/forms.h"

namespace offload {
namespace {

NodeId lower_junction(Lowering& lowering, const BoolExpr* junction) {
  Graph& graph = lowering.graph();
  const std::vector<Expr*> operands = pg::elements<Expr>(junction->args);
  NodeId result = lowering.lower_as(operands.front(), kBoolean);
  if (junction->boolop == NOT_EXPR) return graph.negate(result);
  for (Expr* operand : std::span(operands).subspan(1)) {
    const NodeId next = lowering.lower_as(operand, kBoolean);
    result = junction->boolop == AND_EXPR ? graph.both(result, next) : graph.either(result, next);
  }
  return result;
}

NodeId lower_null_test(Lowering& lowering, const NullTest* test) {
  const NodeId is_null = lowering.graph().is_null(lowering.lower(test->arg));
  return test->nulltesttype == IS_NULL ? is_null : lowering.graph().negate(is_null);
}

}  // namespace

NodeId lower_form(Lowering& lowering, Expr* expression) {
  switch (nodeTag(expression)) {
    case T_RelabelType: return lowering.lower(pg::as<RelabelType>(expression)->arg);
    case T_BoolExpr: return lower_junction(lowering, pg::as<BoolExpr>(expression));
    case T_NullTest: return lower_null_test(lowering, pg::as<NullTest>(expression));
    default: throw Declined{"it has a kind of expression that the device does not support"};
  }
}

}  // namespace offload
