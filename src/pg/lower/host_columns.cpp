#include "pg/lower/host_columns.h"

#include <algorithm>
#include <set>

#include "pg/lower/expression_review.h"

extern "C" {
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// An identity is sent with each scan, and is not hashed: a collision could be made on purpose.
constexpr size_t kMaxIdentityBytes = size_t{16} << 10;

Node* without_aliases(Node* node, void* /*context*/) {
  if (node == nullptr) return nullptr;
  if (!IsA(node, Var)) return pg::mutate_children(node, without_aliases, nullptr);
  const auto* column = pg::as<Var>(node);
  return pg::as<Node>(
      makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0));
}

bool follows_from_row(Expr* expression) {
  const std::optional<ExpressionReview> review =
      review_expression(expression, {.allows_columns = true});
  return review && review->is_pure &&
         !pg::any_node(expression, [](Node* node) { return IsA(node, Param); });
}

std::vector<AttrNumber> attributes_of(const void* expression) {
  std::set<AttrNumber> attributes;
  pg::any_node(expression, [&](Node* node) {
    if (IsA(node, Var)) attributes.insert(pg::as<Var>(node)->varattno);
    return false;
  });
  return {attributes.begin(), attributes.end()};
}

// The trees as text, less what depends on the query around them. It can be read back.
std::string identity_of(List* expressions) {
  std::string_view rest = pg::call([&] {
    Node* copy = without_aliases(pg::as<Node>(expressions), nullptr);
    fix_opfuncids(copy);
    return nodeToString(copy);
  });
  std::string identity;
  constexpr std::string_view kLocation = ":location ";
  for (size_t at = 0; (at = rest.find(kLocation)) != std::string_view::npos;) {
    identity += rest.substr(0, at + kLocation.size());
    identity += "-1";
    rest.remove_prefix(rest.find_first_not_of("-0123456789", at + kLocation.size()));
  }
  identity += rest;
  return identity.size() <= kMaxIdentityBytes ? identity : "";
}

}  // namespace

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
  if (attributes_of(expression).empty()) return std::nullopt;
  const std::optional<ExpressionReview> review =
      review_expression(expression, {.allows_columns = true, .most_bytes = kMaxHarmlessBytes});
  const bool is_guarded = !review || review->work > kMaxRowWork;
  if (is_guarded && std::ranges::any_of(earlier_conditions, [&](Expr* condition) {
        return needs_executor(condition, table);
      })) {
    return std::nullopt;
  }
  // A guarded column is null where its guards fail, so its values follow from those too.
  std::vector<Expr*> inputs{expression};
  if (is_guarded) inputs.insert(inputs.end(), earlier_conditions.begin(), earlier_conditions.end());
  const bool may_be_kept = std::ranges::all_of(inputs, follows_from_row);
  return HostExpression{expression,
                        attributes_of(pg::to_list(inputs)),
                        earlier_conditions,
                        is_guarded,
                        may_be_kept ? identity_of(pg::to_list(inputs)) : "",
                        parameters};
}

bool is_lazy(const Expr* expression) {
  return IsA(expression, CaseExpr) || IsA(expression, CoalesceExpr) ||
         IsA(expression, RowCompareExpr) ||
         (IsA(expression, BoolExpr) && pg::as<BoolExpr>(expression)->boolop != NOT_EXPR);
}

}  // namespace offload
