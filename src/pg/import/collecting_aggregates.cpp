// Ordered aggregates that build an array, a text or a document.
#include "pg/import/ordered_aggregates.h"

#include <algorithm>

extern "C" {
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {

bool collects_rows(const Aggref* aggregate) {
  constexpr std::array kCollectors{
      F_ARRAY_AGG_ANYNONARRAY, F_STRING_AGG_TEXT_TEXT, F_JSON_AGG, F_JSONB_AGG,
      F_JSON_OBJECT_AGG,       F_JSONB_OBJECT_AGG};
  return std::ranges::count(kCollectors, aggregate->aggfnoid) != 0 &&
         aggregate->aggdirectargs == NIL &&
         (aggregate->aggorder != NIL || aggregate->aggdistinct != NIL);
}

// The device finds each distinct row of inputs, and counts it. PostgreSQL sorts those.
const Operator* collect_on_host(OperatorPool& pool, const Operator& grouping,
                                const Aggref* aggregate) {
  GroupOperator distinct{grouping.as<GroupOperator>()->keys,
                         {pg::make_aggregate(F_COUNT_, INT8OID, {})}};
  HostOperator host{.task = HostOperator::Task::Aggregate, .equalities = distinct.keys};
  for (const TargetEntry* entry : pg::elements<TargetEntry>(aggregate->args)) {
    if (IsA(entry->expr, Const)) continue;
    const Oid type = pg::type_of(entry->expr);
    // A type of the user's could have a cast to JSON.
    if (!pool.is_computable(type) && aggregate->aggfnoid != F_ARRAY_AGG_ANYNONARRAY)
      throw Declined{"it collects values of a type that the device lacks"};
    const bool may_merge_spellings = aggregate->aggdistinct != NIL || entry->resjunk;
    const Oid equality =
        may_merge_spellings
            ? pg::call(lookup_type_cache, pg::call(getBaseType, type), TYPECACHE_EQ_OPR)->eq_opr
            : identity_operator(entry->expr);
    if (equality == InvalidOid || (!may_merge_spellings && !pool.is_computable(type)))
      throw Declined{"equal values among those that it collects can be written differently"};
    distinct.keys.push_back({entry->expr, equality, pg::collation_of(entry->expr)});
  }
  const Operator* input = grouping.inputs.front();
  if (aggregate->aggfilter != nullptr)
    input =
        pool.with_filters(pool.make(UnionOperator{.passes_input = true}, {input}, grouping.origin),
                          {aggregate->aggfilter});
  if (distinct.keys.empty())
    distinct.keys.push_back({pg::make_boolean(true), identity_operator(pg::make_boolean(true))});
  const Operator* rows = pool.make(distinct, {input}, grouping.origin);

  AttrNumber next = 1;
  for (const GroupKey& key : host.equalities) {
    Expr* column = host.keys.emplace_back(pg::make_variable(rows->id, next++, key.expression));
    const Oid ordering = pg::call(get_ordering_op_for_equality_op, key.equality, false);
    if (ordering == InvalidOid) throw Declined{"one of its keys has no order"};
    host.order.push_back({column, ordering, key.collation});
  }
  auto* over_rows = pg::as<Aggref>(pg::call(copyObjectImpl, aggregate));
  over_rows->aggfilter = nullptr;
  for (TargetEntry* entry : pg::elements<TargetEntry>(over_rows->args)) {
    if (!IsA(entry->expr, Const)) entry->expr = pg::make_variable(rows->id, next++, entry->expr);
  }
  for (const SortKey& key : sort_keys_of(over_rows)) {
    if (key.ordering == InvalidOid) throw Declined{"the values that it collects have no order"};
    host.order.push_back(key);
  }
  host.expression = &over_rows->xpr;
  host.repeats = aggregate->aggdistinct != NIL
                     ? pg::make_bigint(1)
                     : pg::make_variable(rows->id, GroupOperator::kFirstAggregate, INT8OID);
  return pool.make(std::move(host), {rows}, grouping.origin);
}

}  // namespace offload
