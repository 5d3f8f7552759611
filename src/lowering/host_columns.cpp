#include "lowering/host_columns.h"

#include <algorithm>
#include <set>

#include "lowering/hoisting.h"

extern "C" {
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
#include <utils/fmgroids.h>
}

namespace offload {
namespace {

// An identity is sent with each scan, and is not hashed: a collision could be made on purpose.
constexpr size_t kMaxIdentityBytes = size_t{16} << 10;

// Whether it needs more than the row and the query's parameters.
bool needs_executor(Expr* expression, Index table) {
  return pg::any_node(expression, [&](Node* node) {
    switch (nodeTag(node)) {
      case T_Var: {
        const auto* column = pg::as<Var>(node);
        return static_cast<Index>(column->varno) != table || column->varlevelsup != 0 ||
               column->varattno <= 0;
      }
      case T_Param: return pg::as<Param>(node)->paramkind != PARAM_EXTERN;
      case T_SubLink:
      case T_SubPlan:
      case T_AlternativeSubPlan:
      case T_PlaceHolderVar:
      case T_Aggref:
      case T_GroupingFunc:
      case T_WindowFunc:
      case T_CurrentOfExpr: return true;
      default: return false;
    }
  });
}

// A small input can keep these busy for minutes, or make them ask for a gigabyte.
bool may_explode(Node* node) {
  if (!IsA(node, FuncExpr) && !IsA(node, OpExpr)) return false;
  const bool is_call = IsA(node, FuncExpr);
  const List* arguments = is_call ? pg::as<FuncExpr>(node)->args : pg::as<OpExpr>(node)->args;
  switch (is_call ? pg::as<FuncExpr>(node)->funcid : pg::as<OpExpr>(node)->opfuncid) {
    case F_FACTORIAL:
    case F_EXP_NUMERIC:
    case F_NUMERIC_EXP:
    case F_ARRAY_FILL_ANYELEMENT__INT4:
    case F_ARRAY_FILL_ANYELEMENT__INT4__INT4: return true;
    case F_REPEAT:
    case F_LPAD_TEXT_INT4_TEXT:
    case F_RPAD_TEXT_INT4_TEXT:
    case F_NUMERIC_POWER:
    case F_POWER_NUMERIC_NUMERIC:
    case F_POW_NUMERIC_NUMERIC: return !IsA(lsecond(arguments), Const);
    default: return false;
  }
}

Node* without_aliases(Node* node, void* /*context*/) {
  if (node == nullptr) return nullptr;
  if (!IsA(node, Var)) return pg::mutate_children(node, without_aliases, nullptr);
  const auto* column = pg::as<Var>(node);
  return pg::as<Node>(
      makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0));
}

// The tree as text, less what depends on the query around it. Constants are printed as numbers.
std::string identity_of(Expr* expression) {
  std::string_view rest = pg::call([&] {
    Node* copy = without_aliases(pg::as<Node>(expression), nullptr);
    fix_opfuncids(copy);
    return nodeToString(copy);
  });
  std::string identity;
  constexpr std::string_view kLocation = ":location ";
  for (size_t at = 0; (at = rest.find(kLocation)) != std::string_view::npos;) {
    identity += rest.substr(0, at);
    rest.remove_prefix(rest.find_first_not_of("-0123456789", at + kLocation.size()));
  }
  identity += rest;
  return identity.size() <= kMaxIdentityBytes ? identity : "";
}

}  // namespace

std::optional<std::string> why_not_on_host(Expr* expression, Index table) {
  if (needs_executor(expression, table))
    return "the host computes extra columns only from the table's columns, without subqueries";
  const bool has_constraints =
      pg::any_node(expression, [](Node* node) { return IsA(node, CoerceToDomain); });
  if (has_constraints || pg::call(contain_mutable_functions, pg::as<Node>(expression)))
    return "the host computes only immutable expressions as extra columns";
  return std::nullopt;
}

std::optional<HostExpression> describe_for_host(Expr* expression, Index table,
                                                const std::vector<Expr*>& earlier_conditions,
                                                ParamListInfo parameters) {
  std::set<AttrNumber> attributes;
  bool has_parameters = false;
  pg::any_node(expression, [&](Node* node) {
    if (IsA(node, Var)) attributes.insert(pg::as<Var>(node)->varattno);
    has_parameters = has_parameters || IsA(node, Param);
    return false;
  });
  if (attributes.empty()) return std::nullopt;
  const bool is_guarded = !is_plain_builtin(expression) || pg::any_node(expression, may_explode);
  if (is_guarded && std::ranges::any_of(earlier_conditions, [&](Expr* condition) {
        return needs_executor(condition, table);
      })) {
    return std::nullopt;
  }
  return HostExpression{expression,
                        {attributes.begin(), attributes.end()},
                        earlier_conditions,
                        is_guarded,
                        is_guarded || has_parameters ? "" : identity_of(expression),
                        parameters};
}

bool is_lazy(const Expr* expression) {
  return IsA(expression, CaseExpr) || IsA(expression, CoalesceExpr) ||
         IsA(expression, RowCompareExpr) ||
         (IsA(expression, BoolExpr) && pg::as<BoolExpr>(expression)->boolop != NOT_EXPR);
}

}  // namespace offload
