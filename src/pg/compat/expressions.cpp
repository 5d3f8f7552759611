#include "pg/compat/expressions.h"

extern "C" {
#include <catalog/pg_aggregate.h>
#include <catalog/pg_namespace_d.h>
#include <catalog/pg_proc_d.h>
#include <catalog/pg_type_d.h>
#include <miscadmin.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace offload::pg {
namespace {

using Replacements = std::vector<std::pair<Node*, Node*>>;

// The lists and CASE arms on the way to a node's children are copied.
Node* put_in_place(Node* node, void* replacements) {
  if (node == nullptr) return nullptr;
  for (const auto& [child, replacement] : *static_cast<Replacements*>(replacements)) {
    if (child == node) return replacement;
  }
  return mutate_children(node, put_in_place, replacements);
}

Expr* make_junction(BoolExprType kind, const std::vector<Expr*>& operands) {
  if (operands.empty()) return make_boolean(kind == AND_EXPR);
  return operands.size() == 1 ? operands.front() : call(makeBoolExpr, kind, to_list(operands), -1);
}

}  // namespace

Expr* transform(Expr* expression, const std::function<Expr*(Expr*)>& replace) {
  if (expression == nullptr) return nullptr;
  if (Expr* replacement = replace(expression)) return replacement;
  return transform_children(expression, replace);
}

Expr* transform_children(Expr* expression, const std::function<Expr*(Expr*)>& replace) {
  if (IsA(expression, Var) || IsA(expression, Const) || IsA(expression, Param)) return expression;
  if (stack_is_too_deep()) call(check_stack_depth);
  Replacements replacements;
  bool has_changed = false;
  for (Node* child : children(expression)) {
    Node* replacement = as<Node>(transform(as<Expr>(child), replace));
    has_changed = has_changed || replacement != child;
    // A long list of constants would make the search above slow, and copying one does no harm.
    if (replacement != child || !IsA(child, Const)) replacements.emplace_back(child, replacement);
  }
  if (!has_changed) return expression;
  return as<Expr>(call(mutate_children, as<Node>(expression), put_in_place, &replacements));
}

std::vector<Var*> variables_in(const Expr* expression) {
  std::vector<Var*> found;
  any_node(expression, [&](Node* node) {
    if (IsA(node, Var)) found.push_back(as<Var>(node));
    return false;
  });
  return found;
}

Expr* without_relabelling(Expr* expression) {
  while (IsA(expression, RelabelType)) expression = as<RelabelType>(expression)->arg;
  return expression;
}

Expr* make_variable(int table, int attribute, const Expr* like) {
  return as<Expr>(call([&] {
    const Node* node = as<Node>(like);
    return makeVar(table, attribute, exprType(node), exprTypmod(node), exprCollation(node), 0);
  }));
}

Expr* make_variable(int table, int attribute, Oid type) {
  return as<Expr>(call(makeVar, table, attribute, type, -1, InvalidOid, 0));
}

Expr* make_null(const Expr* like) {
  const Node* node = as<Node>(like);
  return as<Expr>(
      call([&] { return makeNullConst(exprType(node), exprTypmod(node), exprCollation(node)); }));
}

Expr* make_boolean(bool value) { return as<Expr>(call(makeBoolConst, value, false)); }
Expr* make_bigint(int64 value) {
  return as<Expr>(call(makeConst, INT8OID, -1, InvalidOid, 8, Int64GetDatum(value), false, true));
}
Expr* make_double(double value) {
  return as<Expr>(
      call(makeConst, FLOAT8OID, -1, InvalidOid, 8, Float8GetDatum(value), false, true));
}
Expr* make_relabelled(Expr* value, Oid type, Oid collation) {
  return as<Expr>(call(makeRelabelType, value, type, -1, collation, COERCE_IMPLICIT_CAST));
}
Expr* make_not(Expr* operand) { return call(make_notclause, operand); }
Expr* make_and(const std::vector<Expr*>& operands) { return make_junction(AND_EXPR, operands); }
Expr* make_or(const std::vector<Expr*>& operands) { return make_junction(OR_EXPR, operands); }

Expr* make_null_test(Expr* operand, NullTestType test) {
  auto* node = make_node<NullTest>(T_NullTest);
  node->arg = operand;
  node->nulltesttype = test;
  return &node->xpr;
}

Expr* make_boolean_test(Expr* operand, BoolTestType test) {
  auto* node = make_node<BooleanTest>(T_BooleanTest);
  node->arg = operand;
  node->booltesttype = test;
  return &node->xpr;
}

Expr* make_case(Expr* condition, Expr* then, Expr* otherwise) {
  auto* arm = make_node<CaseWhen>(T_CaseWhen);
  arm->expr = condition;
  arm->result = then;
  auto* node = make_node<CaseExpr>(T_CaseExpr);
  node->casetype = type_of(then);
  node->casecollid = collation_of(then);
  node->args = to_list<CaseWhen>({arm});
  node->defresult = otherwise != nullptr ? otherwise : make_null(then);
  return &node->xpr;
}

Expr* make_call(Oid function, Oid type, const std::vector<Expr*>& arguments, Oid collation) {
  return as<Expr>(call(makeFuncExpr, function, type, to_list(arguments), collation, InvalidOid,
                       COERCE_EXPLICIT_CALL));
}

Expr* make_call(Oid function, const std::vector<Expr*>& arguments) {
  return make_call(function, call(get_func_rettype, function), arguments, InvalidOid);
}

Aggref* make_aggregate(Oid function, Oid type, const std::vector<Expr*>& arguments, Expr* filter) {
  auto* node = make_node<Aggref>(T_Aggref);
  node->aggfnoid = function;
  node->aggtype = type;
  node->aggkind = AGGKIND_NORMAL;
  node->aggstar = arguments.empty();
  node->aggfilter = filter;
  for (Expr* argument : arguments) {
    node->aggargtypes = call(lappend_oid, node->aggargtypes, type_of(argument));
    node->args = call(lappend, node->args,
                      call(makeTargetEntry, argument, list_length(node->args) + 1, nullptr, false));
    node->inputcollid = node->aggcollid = collation_of(argument);
  }
  return node;
}

Oid catalog_function(const char* name, const std::vector<Oid>& types) {
  return call([&] {
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                           PointerGetDatum(buildoidvector(types.data(), types.size())),
                           ObjectIdGetDatum(PG_CATALOG_NAMESPACE));
  });
}

Expr* make_null_safe_equality(Oid equality, Expr* left, Expr* right, Oid collation) {
  Expr* test = call(make_opclause, equality, BOOLOID, false, left, right, InvalidOid, collation);
  as<OpExpr>(test)->opfuncid = call(get_opcode, equality);
  test->type = T_DistinctExpr;
  return make_not(test);
}

Expr* with_operands(const OpExpr* original, Expr* left, Expr* right) {
  auto* copy = make_node<OpExpr>(T_OpExpr);
  *copy = *original;
  copy->args = to_list<Expr>({left, right});
  return &copy->xpr;
}

}  // namespace offload::pg
