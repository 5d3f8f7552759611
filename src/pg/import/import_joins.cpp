// Imports the three kinds of join node.
#include <algorithm>

#include "pg/compat/versions.h"
#include "pg/import/decorrelation.h"
#include "pg/import/importer.h"

namespace offload {

Imported Importer::import_join(::Join* plan, List* equalities) {
  Imported outer = import(plan->plan.lefttree);
  Surroundings of_inner = surroundings_;
  current_ = &plan->plan;
  if (IsA(plan, NestLoop)) {
    for (const auto* bound : pg::elements<NestLoopParam>(pg::as<NestLoop>(plan)->nestParams))
      of_inner.parameters[bound->paramno] = translate(&bound->paramval->xpr, {&outer}, outer.op);
    if (std::optional<Imported> elements = import_unnesting_join(pg::as<NestLoop>(plan), outer))
      return std::move(*elements);
  }
  Imported inner = import_within(plan->plan.righttree, std::move(of_inner));
  current_ = &plan->plan;

  // A subquery in a clause is joined to the one side that it depends on. An inner join can leave
  // the clause for afterwards.
  const Scope scope{&outer, &inner};
  std::vector<Expr*> clauses;
  List* afterwards = NIL;
  for (const List* list : {equalities, plan->joinqual}) {
    for (Expr* clause : pg::elements<Expr>(list)) {
      const auto in_subquery = [&](int side) {
        return pg::any_node(clause, [&](Node* node) {
          return IsA(node, SubPlan) &&
                 std::ranges::count(pg::variables_in(pg::as<Expr>(node)), side, &Var::varno) != 0;
        });
      };
      require_stable(clause);
      if (!in_subquery(OUTER_VAR) || !in_subquery(INNER_VAR)) {
        clauses.push_back(translate(clause, scope, in_subquery(INNER_VAR) ? inner.op : outer.op));
      } else if (plan->jointype == JOIN_INNER) {
        afterwards = pg::call(lappend, afterwards, clause);
      } else {
        throw Declined{"a subquery in an outer join's condition depends on both sides"};
      }
    }
  }
  if (plan->jointype == JOIN_FULL) return import_full_join(plan, outer, inner, clauses);

  const auto [type, is_reversed] = pg::as_left_join(plan->jointype);
  const JoinKind kind = type == JOIN_INNER  ? JoinKind::Inner
                        : type == JOIN_LEFT ? JoinKind::Left
                        : type == JOIN_SEMI ? JoinKind::Semi
                                            : JoinKind::Anti;
  Imported& probe = is_reversed ? inner : outer;
  Imported& build = is_reversed ? outer : inner;
  const Operator* op =
      join_dependent(pool_, {kind, clauses}, probe.op, build.op, build.outputs, &plan->plan).op;
  Imported joined = finish(&plan->plan, scope, add_filters(afterwards, scope, op));
  if (!IsA(plan, HashJoin) && !is_reversed) joined.order = outer.order;
  return joined;
}

// A full join is a left join, and the inner rows that have no match.
Imported Importer::import_full_join(::Join* plan, const Imported& outer, const Imported& inner,
                                    const std::vector<Expr*>& clauses) {
  std::vector<Expr*> of_inner = inner.outputs;
  Imported matched{
      join_dependent(pool_, {JoinKind::Left, clauses}, outer.op, inner.op, of_inner, &plan->plan)
          .op,
      outer.outputs};
  Imported unmatched{pool_.join(JoinKind::Anti, inner.op, outer.op, clauses, &plan->plan)};
  std::ranges::transform(outer.outputs, std::back_inserter(unmatched.outputs), pg::make_null);
  std::ranges::copy(of_inner, std::back_inserter(matched.outputs));
  std::ranges::copy(inner.outputs, std::back_inserter(unmatched.outputs));

  const Imported all = unite({matched, unmatched}, &plan->plan);
  const auto middle = all.outputs.begin() + outer.outputs.size();
  const Imported left{all.op, {all.outputs.begin(), middle}};
  const Imported right{all.op, {middle, all.outputs.end()}};
  return finish(&plan->plan, {&left, &right}, all.op);
}

}  // namespace offload
