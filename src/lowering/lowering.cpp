#include "lowering/lowering.h"

#include <algorithm>

#include "lowering/forms.h"
#include "lowering/hoisting.h"
#include "lowering/limits.h"
#include "lowering/registry.h"
#include "lowering/unsupported.h"

extern "C" {
#include <nodes/makefuncs.h>
#include <utils/lsyscache.h>
}

namespace offload {

void Lowering::add_condition(Expr* condition, bool keeps_place) {
  check_room_for_condition(scan_);
  check_condition_size(condition);
  LoweredScan before = scan_;
  try {
    scan_.pipeline.conditions.push_back({lower_as(condition, kBoolean), keeps_place});
    check_scan_size(scan_);
  } catch (const Declined&) {
    scan_ = std::move(before);
    lowered_.clear();
    throw;
  }
}

NodeId Lowering::lower(Expr* expression) {
  if (const auto found = lowered_.find(expression); found != lowered_.end()) return found->second;
  const NodeId node = lower_uncached(expression);
  lowered_[expression] = node;
  return node;
}

NodeId Lowering::lower_uncached(Expr* expression) {
  if (is_argument(expression)) return sql_type(pg::type_of(expression)).argument(*this, expression);
  switch (nodeTag(expression)) {
    case T_Var: return lower_variable(pg::as<Var>(expression));
    case T_FuncExpr: {
      const auto* call = pg::as<FuncExpr>(expression);
      return lower_call(call->funcid, pg::elements<Expr>(call->args), call->inputcollid);
    }
    case T_OpExpr: {
      auto* call = pg::as<OpExpr>(expression);
      pg::call(set_opfuncid, call);
      return lower_call(call->opfuncid, pg::elements<Expr>(call->args), call->inputcollid);
    }
    default: return lower_form(*this, expression);
  }
}

NodeId Lowering::lower_as(Expr* expression, Type type) {
  const NodeId node = lower(expression);
  if (graph().type(node) == type) return node;
  if (graph().type(node) == kBounded) {
    throw Declined{"it needs the last digits of a function that devices only approximate",
                   "Compare the function's result directly, or round it first."};
  }
  throw Declined{"it uses a value in a way that the device does not support"};
}

NodeId Lowering::lower_call(Oid function, const std::vector<Expr*>& arguments, Oid collation) {
  const Function* row = find_function(function);
  if (row == nullptr) throw unsupported_function(function, arguments);
  return row->rule(*this, Call{*row, arguments, collation});
}

const Var* Lowering::own_column(const Expr* expression) const {
  if (!IsA(expression, Var)) return nullptr;
  const auto* variable = pg::as<Var>(expression);
  const bool is_own = static_cast<Index>(variable->varno) == table_ && variable->varlevelsup == 0;
  return is_own && variable->varattno > 0 ? variable : nullptr;
}

NodeId Lowering::lower_variable(const Var* variable) {
  if (own_column(&variable->xpr) == nullptr) {
    throw Declined{variable->varattno <= 0 ? "it refers to a system column or to the whole row"
                                           : "it refers to another table"};
  }
  // A domain's column is stored as its base type's.
  Var base = *variable;
  base.vartype = pg::call(getBaseTypeAndTypmod, base.vartype, &base.vartypmod);
  return sql_type(base.vartype).column(*this, base);
}

NodeId Lowering::column(ColumnSource source, Type type) {
  std::vector<ColumnSource>& columns = scan_.columns;
  const size_t index = std::ranges::find_if(columns,
                                            [&](const ColumnSource& other) {
                                              return other.attribute == source.attribute &&
                                                     other.form == source.form;
                                            }) -
                       columns.begin();
  if (index == columns.size()) columns.push_back(std::move(source));
  return graph().column(index, type);
}

NodeId Lowering::argument(Expr* expression, Type type, ArgumentEncoder encode, Traits traits) {
  if (expression != nullptr && can_fail(expression)) traits |= kRaises;
  scan_.arguments.push_back({expression, std::move(encode)});
  return graph().argument(scan_.arguments.size() - 1, type, traits);
}

Expr* Lowering::stand_in(NodeId node, Oid type) {
  auto* variable = pg::as<Expr>(pg::call(makeVar, 0, InvalidAttrNumber, type, -1, InvalidOid, 0));
  lowered_[variable] = node;
  return variable;
}

Expr* without_relabelling(Expr* expression) {
  while (IsA(expression, RelabelType)) expression = pg::as<RelabelType>(expression)->arg;
  return expression;
}

std::optional<Datum> constant_value(Expr* expression) {
  expression = without_relabelling(expression);
  if (!IsA(expression, Const) || pg::as<Const>(expression)->constisnull) return std::nullopt;
  return pg::as<Const>(expression)->constvalue;
}

bool is_null_constant(Expr* expression) {
  expression = without_relabelling(expression);
  return IsA(expression, Const) && pg::as<Const>(expression)->constisnull;
}

}  // namespace offload
