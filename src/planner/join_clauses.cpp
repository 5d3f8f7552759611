#include "planner/join_clauses.h"

#include <map>

#include "planner/notes.h"
#include "postgres/border.h"

extern "C" {
#include <nodes/makefuncs.h>
}

namespace offload {
namespace {

struct Renaming {
  std::span<const Relids> sides;
  bool renames_the_rest;  // as one more side
  List* columns = NIL;
};

int side_of(const Node* column, const Renaming& renaming) {
  for (size_t side = 0; side < renaming.sides.size(); ++side) {
    if (IsA(column, Var)
            ? bms_is_member(pg::as<Var>(column)->varno, renaming.sides[side])
            : bms_is_subset(pg::as<PlaceHolderVar>(column)->phrels, renaming.sides[side]))
      return side;
  }
  return renaming.renames_the_rest ? static_cast<int>(renaming.sides.size()) : -1;
}

// Only a column's type matters here, so any number will do that is its own.
Node* rename_columns(Node* node, void* context) {
  if (node == nullptr) return nullptr;
  if (!IsA(node, Var) && !IsA(node, PlaceHolderVar))
    return pg::mutate_children(node, rename_columns, context);
  auto& renaming = *static_cast<Renaming*>(context);
  const int side = side_of(node, renaming);
  if (side < 0) return node;
  renaming.columns = list_append_unique(renaming.columns, node);
  int number = 1;
  while (!equal(list_nth(renaming.columns, number - 1), node)) ++number;
  return pg::as<Node>(makeVar(joined_table(side), number, exprType(node), exprTypmod(node),
                              exprCollation(node), 0));
}

bool inner_is_on_left(const RestrictInfo* key, const RelOptInfo* inner) {
  return bms_is_subset(key->left_relids, inner->relids);
}

bool filters_output(const RestrictInfo* clause, JoinType type, Relids joined) {
  return IS_OUTER_JOIN(type) && RINFO_IS_PUSHED_DOWN(clause, joined);
}

JoinKey key_of(Expr* expression, bool is_switched) {
  auto* equality = pg::as<OpExpr>(expression);
  return {equality, pg::as<Expr>(list_nth(equality->args, is_switched ? 1 : 0)),
          pg::as<Expr>(list_nth(equality->args, is_switched ? 0 : 1))};
}

struct Verdict {
  size_t nodes = 0;
  bool is_key = false;
  std::optional<Declined> declined;
};

// All the tables of the outer side stand in as one inner side, which allows the least.
Verdict examine(const RestrictInfo* clause, const PlannedJoin& join, bool is_hashed) {
  Renaming renaming{{&join.inner->relids, 1}, true};
  Expr* expression =
      pg::as<Expr>(pg::call(rename_columns, pg::as<Node>(clause->clause), &renaming));
  const auto attempt = [&](bool as_key) {
    Lowering lowering(0);
    JoinedTable inner(0, JoinKind::Left);
    JoinedTable outer(1, JoinKind::Left);
    lowering.add_joined_table(inner);
    lowering.add_joined_table(outer);
    try {
      if (as_key) {
        inner.lower_join(lowering, {{key_of(expression, inner_is_on_left(clause, join.inner))}});
      } else {
        lowering.add_condition(expression, false);
      }
      return Verdict{lowering.graph().size(), as_key};
    } catch (const Declined& declined) {
      return Verdict{.declined = declined};
    }
  };
  const Verdict as_key = is_hashed ? attempt(true) : Verdict{};
  return as_key.is_key ? as_key : attempt(false);
}

// By clause, and by whether it is hashed and from which side.
using Verdicts = std::map<std::pair<int, const RestrictInfo*>, Verdict>;

}  // namespace

List* find_keys(List* clauses, JoinType type, const RelOptInfo* outer, const RelOptInfo* inner,
                Relids joined) {
  List* keys = NIL;
  for (int index = 0; index < list_length(clauses); ++index) {
    auto* clause = static_cast<RestrictInfo*>(list_nth(clauses, index));
    if (filters_output(clause, type, joined) || !clause->can_join ||
        clause->hashjoinoperator == InvalidOid)
      continue;
    const bool is_switched = inner_is_on_left(clause, inner);
    if (bms_is_subset(clause->left_relids, (is_switched ? inner : outer)->relids) &&
        bms_is_subset(clause->right_relids, (is_switched ? outer : inner)->relids))
      keys = pg::call(lappend, keys, clause);
  }
  return keys;
}

size_t check_clauses(PlannerInfo* root, const PlannedJoin& join) {
  Verdicts& verdicts = Notes<Verdicts>::of(root);
  size_t nodes = 0;
  bool has_key = false;
  for (int index = 0; index < list_length(join.clauses); ++index) {
    auto* clause = static_cast<RestrictInfo*>(list_nth(join.clauses, index));
    if (clause->pseudoconstant) throw Declined{"one of the join's conditions has no column in it"};
    const bool is_hashed = list_member_ptr(join.keys, clause);
    const auto [known, is_new] =
        verdicts.try_emplace({is_hashed ? 1 + inner_is_on_left(clause, join.inner) : 0, clause});
    if (is_new) known->second = examine(clause, join, is_hashed);
    if (const std::optional<Declined>& declined = known->second.declined)
      throw Declined{"a condition of the join stays on the host: " + declined->reason,
                     declined->advice};
    nodes += known->second.nodes;
    has_key = has_key || known->second.is_key;
  }
  if (!has_key) throw Declined{"the join has no equality by which the device can look up rows"};
  return nodes;
}

JoinedTerms::JoinedTerms(std::vector<const PlannedJoin*> joins) : joins_(std::move(joins)) {
  for (const PlannedJoin* join : joins_)
    tables_.emplace_back(tables_.size(), join_kind_of(join->type));
}

std::vector<Expr*> JoinedTerms::clause_expressions() const {
  std::vector<Expr*> expressions;
  for (const PlannedJoin* join : joins_) {
    for (const RestrictInfo* clause : pg::elements<RestrictInfo>(join->clauses))
      expressions.push_back(clause->clause);
  }
  return expressions;
}

std::vector<Expr*> JoinedTerms::lower(Lowering& lowering, const std::vector<Expr*>& expressions) {
  std::vector<Relids> sides;
  sides.reserve(joins_.size());
  for (const PlannedJoin* join : joins_) sides.push_back(join->inner->relids);
  Renaming renaming{sides, false};
  const std::vector<Expr*> renamed = pg::elements<Expr>(
      pg::as<List>(pg::call(rename_columns, pg::as<Node>(pg::to_list(expressions)), &renaming)));
  auto next = renamed.begin();
  for (size_t number = 0; number < joins_.size(); ++number) {
    const PlannedJoin& join = *joins_[number];
    JoinClauses clauses;
    for (RestrictInfo* clause : pg::elements<RestrictInfo>(join.clauses)) {
      if (list_member_ptr(join.keys, clause)) {
        clauses.keys.push_back(key_of(*next++, inner_is_on_left(clause, join.inner)));
      } else {
        (filters_output(clause, join.type, join.joined->relids) ? clauses.conditions
                                                                : clauses.matching)
            .push_back(*next++);
      }
    }
    tables_[number].lower_join(lowering, clauses);
  }
  return {next, renamed.end()};
}

}  // namespace offload
