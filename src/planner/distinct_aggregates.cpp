#include "planner/distinct_aggregates.h"

#include <algorithm>

#include "lowering/aggregates.h"
#include "postgres/versions.h"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_aggregate_d.h>
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
#include <parser/parse_oper.h>
#include <utils/fmgroids.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

bool is_distinct(const Aggref* aggregate) { return aggregate->aggdistinct != NIL; }

Expr* first_argument(const Aggref* aggregate) {
  return pg::as<TargetEntry>(linitial(aggregate->args))->expr;
}

// Only min, max, bool_and and bool_or have one.
Oid sort_operator_of(Oid aggregate) {
  return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(aggregate));
}

bool ignores_duplicates(const Aggref* aggregate) {
  return is_distinct(aggregate) ||
         (aggregate->aggorder == NIL && aggregate->aggfnoid < FirstGenbkiObjectId &&
          pg::call(sort_operator_of, aggregate->aggfnoid) != InvalidOid);
}

// An argument must not raise an error on a row that FILTER leaves out.
Expr* behind_filter(Expr* argument, Expr* filter) {
  if (filter == nullptr || IsA(argument, Const)) return argument;
  auto* branch = pg::make_node<CaseWhen>(T_CaseWhen);
  branch->expr = filter;
  branch->result = argument;
  auto* choice = pg::make_node<CaseExpr>(T_CaseExpr);
  choice->casetype = pg::type_of(argument);
  choice->casecollid = pg::call(exprCollation, pg::as<Node>(argument));
  choice->args = pg::to_list<CaseWhen>({branch});
  choice->defresult = &pg::call(makeNullConst, choice->casetype,
                                pg::call(exprTypmod, pg::as<Node>(argument)), choice->casecollid)
                           ->xpr;
  return &choice->xpr;
}

// The value that all the DISTINCT aggregates count, or null.
Expr* counted_key(const std::vector<Aggref*>& distinct) {
  Expr* argument = first_argument(distinct.front());
  Expr* filter = distinct.front()->aggfilter;
  bool is_safe_on_all_rows = IsA(argument, Var);
  bool filters_agree = true;
  for (const Aggref* aggregate : distinct) {
    if (aggregate->aggfnoid != F_COUNT_ANY || !pg::call(equal, first_argument(aggregate), argument))
      return nullptr;
    is_safe_on_all_rows |= aggregate->aggfilter == nullptr;
    filters_agree &= pg::call(equal, aggregate->aggfilter, filter);
  }
  if (filters_agree) return behind_filter(argument, filter);
  return is_safe_on_all_rows ? argument : nullptr;
}

void require_usual_equality(const Aggref* aggregate) {
  for (SortGroupClause* clause : pg::elements<SortGroupClause>(aggregate->aggdistinct)) {
    const auto* argument =
        pg::as<Expr>(pg::call(get_sortgroupclause_expr, clause, aggregate->args));
    if (!IsA(argument, Const) && clause_for_key(argument, 0)->eqop != clause->eqop)
      throw Declined{"an aggregate's DISTINCT does not use its type's usual equality"};
  }
}

}  // namespace

SortGroupClause* clause_for_key(const Expr* key, Index reference) {
  auto* clause = pg::make_node<SortGroupClause>(T_SortGroupClause);
  clause->tleSortGroupRef = reference;
  pg::call(get_sort_group_operators, pg::type_of(key), false, false, false, &clause->sortop,
           &clause->eqop, nullptr, &clause->hashable);
  if (!clause->hashable) throw Declined{"an argument of an aggregate cannot be hashed"};
  return clause;
}

DistinctAggregates rewrite_distinct_aggregates(const std::vector<Aggref*>& aggregates) {
  std::vector<Aggref*> distinct;
  for (Aggref* aggregate : aggregates) {
    require_usual_equality(aggregate);
    pg::forget_presorting(aggregate);
    if (is_distinct(aggregate)) distinct.push_back(aggregate);
  }
  DistinctAggregates rewritten;
  if (Expr* key = counted_key(distinct)) {
    rewritten.further_keys = {key};
    for (Aggref* count : distinct) {
      count->aggdistinct = count->aggorder = NIL;
      rewritten.counts.push_back(count->aggno);
    }
    return rewritten;
  }
  if (!std::ranges::all_of(aggregates, ignores_duplicates)) {
    throw Declined{
        "beside aggregates that depend on duplicates, DISTINCT is offloaded only in counts of one "
        "expression"};
  }
  for (const Aggref* aggregate : aggregates) {
    if (aggregate->aggfilter != nullptr) rewritten.further_keys.push_back(aggregate->aggfilter);
    for (TargetEntry* argument : pg::elements<TargetEntry>(aggregate->args)) {
      argument->expr = behind_filter(argument->expr, aggregate->aggfilter);
      rewritten.further_keys.push_back(argument->expr);
    }
  }
  return rewritten;
}

}  // namespace offload
