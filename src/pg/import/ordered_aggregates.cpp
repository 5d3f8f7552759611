#include "pg/import/ordered_aggregates.h"

#include <algorithm>

extern "C" {
#include <catalog/pg_aggregate.h>
#include <catalog/pg_collation_d.h>
#include <optimizer/optimizer.h>
#include <utils/array.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

constexpr int kMaxFractions = 16;

Expr* first_argument(const Aggref* aggregate) {
  return linitial_node(TargetEntry, aggregate->args)->expr;
}

std::vector<SortKey> sort_keys_of(const Aggref* aggregate) {
  std::vector<SortKey> keys;
  for (auto* clause : pg::elements<SortGroupClause>(
           aggregate->aggdistinct != NIL ? aggregate->aggdistinct : aggregate->aggorder)) {
    Expr* value = pg::call(get_sortgroupclause_tle, clause, aggregate->args)->expr;
    keys.push_back({value, clause->sortop, pg::collation_of(value), clause->nulls_first});
  }
  return keys;
}

// Returns none unless the percentile's fractions are constants that PostgreSQL accepts.
std::vector<double> fractions_of(const Aggref* percentile) {
  const auto* constant = pg::as<Const>(linitial(percentile->aggdirectargs));
  if (!IsA(constant, Const) || constant->constisnull) return {};
  std::vector<double> fractions{DatumGetFloat8(constant->constvalue)};
  if (constant->consttype != FLOAT8OID) {
    auto* array = pg::call([&] { return DatumGetArrayTypeP(constant->constvalue); });
    if (ARR_NDIM(array) != 1 || ARR_HASNULL(array) || ARR_LBOUND(array)[0] != 1 ||
        ARR_DIMS(array)[0] > kMaxFractions)
      return {};
    const auto* first = reinterpret_cast<const double*>(ARR_DATA_PTR(array));
    fractions.assign(first, first + ARR_DIMS(array)[0]);
  }
  const auto is_valid = [](double fraction) { return fraction >= 0 && fraction <= 1; };
  return std::ranges::all_of(fractions, is_valid) ? fractions : std::vector<double>();
}

bool is_continuous(Oid function) {
  return function == F_PERCENTILE_CONT_FLOAT8_FLOAT8 ||
         function == F_PERCENTILE_CONT__FLOAT8_FLOAT8;
}

bool is_percentile(Oid function) {
  return is_continuous(function) || function == F_PERCENTILE_DISC_FLOAT8_ANYELEMENT ||
         function == F_PERCENTILE_DISC__FLOAT8_ANYELEMENT;
}

class PickExpander {
 public:
  PickExpander(OperatorPool& pool, const Operator& op)
      : pool_(pool),
        origin_(op.origin),
        input_(op.inputs.front()),
        group_(*op.as<GroupOperator>()),
        id_(pool.make(GroupOperator{}, {input_}, origin_)->id),
        results_id_(pool.make(UnionOperator{}, {input_}, origin_)->id) {}

  const Operator* expand(const Operator& op) {
    if (pool_.is_read_through(op.id)) pool_.note_read_through(id_);
    UnionOperator names{.passes_input = true};
    for (size_t key = 0; key < group_.keys.size(); ++key)
      names.columns[key + 1] = {pg::make_variable(id_, key + 1, group_.keys[key].expression)};
    AttrNumber number = GroupOperator::kFirstAggregate;
    for (Aggref* aggregate : std::exchange(group_.aggregates, {}))
      names.columns[number++] = {picks_rows(aggregate) ? pick(aggregate)
                                                       : add_aggregate(aggregate)};
    const Operator* groups = pool_.revise({id_, group_, {input_}, {}, origin_});
    const Operator* results = pool_.revise({results_id_, results_, {groups}, {}, origin_});
    return pool_.revise({op.id, std::move(names), {results}, op.filters, origin_});
  }

 private:
  struct Numbered {
    std::vector<SortKey> order;
    Expr* condition;
    // `position` and `count` are among the group's rows that pass the condition.
    Expr* position;
    Expr* count;
  };

  Expr* add_aggregate(Aggref* aggregate) {
    group_.aggregates.push_back(aggregate);
    return pg::make_variable(id_, GroupOperator::kFirstAggregate + group_.aggregates.size() - 1,
                             &aggregate->xpr);
  }

  Numbered number(const std::vector<SortKey>& order, Expr* condition,
                  std::vector<GroupKey> partition = {}) {
    const auto is_same_key = [](const SortKey& left, const SortKey& right) {
      return pg::is_equal(left.expression, right.expression) && left.ordering == right.ordering &&
             left.nulls_first == right.nulls_first;
    };
    for (const Numbered& known : numbered_) {
      if (!order.empty() && pg::is_equal(known.condition, condition) &&
          std::ranges::equal(known.order, order, is_same_key))
        return known;
    }
    partition.insert(partition.begin(), group_.keys.begin(), group_.keys.end());
    partition.push_back({condition, identity_operator(condition)});
    const WindowOperator window{
        .partition = std::move(partition),
        .order = order,
        .functions = {{WindowResult::RowNumber}, {WindowResult::PartitionRows}}};
    input_ = pool_.make(window, {input_}, origin_);
    return numbered_.emplace_back(
        Numbered{order, condition, window.column(input_->id, 0), window.column(input_->id, 1)});
  }

  // The least of one value is that value.
  Expr* value_at(Expr* value, const Numbered& rows, Expr* position) {
    const Oid type = pg::call(getBaseType, pg::type_of(value));
    const Oid least = type == BOOLOID ? F_BOOL_OR
                      : pg::call(type_is_enum, type)
                          ? F_MIN_ANYENUM
                          : pg::catalog_function("min", {type == VARCHAROID ? TEXTOID : type});
    if (least == InvalidOid)
      throw Declined{"the device cannot pick a value of its type from a group"};
    Aggref* only = pg::make_aggregate(
        least, type == VARCHAROID ? TEXTOID : type, {value},
        pg::make_and({rows.condition, pg::make_call(F_INT8EQ, {rows.position, position})}));
    if (only->inputcollid != InvalidOid) only->inputcollid = C_COLLATION_OID;
    Expr* column = add_aggregate(only);
    return only->aggtype == pg::type_of(value)
               ? column
               : pg::make_relabelled(column, pg::type_of(value), pg::collation_of(value));
  }

  Expr* pick(const Aggref* aggregate) {
    Expr* value = first_argument(aggregate);
    std::vector<SortKey> order = sort_keys_of(aggregate);
    Expr* condition = aggregate->aggfilter != nullptr
                          ? pg::make_boolean_test(aggregate->aggfilter, IS_TRUE)
                          : pg::make_boolean(true);
    if (aggregate->aggkind == AGGKIND_NORMAL)
      return value_at(value, number(order, condition),
                      pg::as<Expr>(linitial(aggregate->aggdirectargs)));

    condition = pg::make_and({condition, pg::make_null_test(value, IS_NOT_NULL)});
    if (aggregate->aggfnoid == F_MODE) {
      const Oid equality = linitial_node(SortGroupClause, aggregate->aggorder)->eqop;
      Expr* repeats = number({}, condition, {{value, equality, pg::collation_of(value)}}).count;
      order.insert(order.begin(),
                   {repeats, pg::call(lookup_type_cache, INT8OID, TYPECACHE_GT_OPR)->gt_opr});
      return value_at(value, number(order, condition), pg::make_bigint(1));
    }
    const Numbered rows = number(order, condition);
    Expr* count = add_aggregate(pg::make_aggregate(F_COUNT_, INT8OID, {}, condition));
    std::vector<Expr*> results;
    for (const double fraction : fractions_of(aggregate))
      results.push_back(is_continuous(aggregate->aggfnoid)
                            ? interpolate(value, rows, count, fraction)
                            : discrete(value, rows, fraction));
    if (pg::type_of(pg::as<Expr>(linitial(aggregate->aggdirectargs))) == FLOAT8OID)
      return results.front();
    auto* array = pg::make_node<ArrayExpr>(T_ArrayExpr);
    array->array_typeid = aggregate->aggtype;
    array->array_collid = aggregate->aggcollid;
    array->element_typeid = pg::type_of(results.front());
    array->elements = pg::to_list(results);
    return pg::make_case(pg::make_call(F_INT8GT, {count, pg::make_bigint(0)}), &array->xpr);
  }

  static Expr* share_of(Expr* count, double fraction) {
    return pg::make_call(F_FLOAT8MUL,
                         {pg::make_double(fraction), pg::make_call(F_FLOAT8_INT8, {count})});
  }
  static Expr* rounded(Oid rounding, Expr* share) {
    return pg::make_call(F_INT8_FLOAT8, {pg::make_call(rounding, {share})});
  }

  Expr* discrete(Expr* value, const Numbered& rows, double fraction) {
    return value_at(value, rows,
                    fraction == 0 ? pg::make_bigint(1)
                                  : rounded(F_CEIL_FLOAT8, share_of(rows.count, fraction)));
  }

  Expr* interpolate(Expr* value, const Numbered& rows, Expr* count, double fraction) {
    const auto place = [&](Expr* total) {
      return share_of(pg::make_call(F_INT8MI, {total, pg::make_bigint(1)}), fraction);
    };
    const auto neighbour = [&](Oid rounding) {
      return value_at(
          value, rows,
          pg::make_call(F_INT8PL, {rounded(rounding, place(rows.count)), pg::make_bigint(1)}));
    };
    Expr* low = neighbour(F_FLOOR_FLOAT8);
    Expr* high = neighbour(F_CEIL_FLOAT8);
    Expr* rest =
        pg::make_call(F_FLOAT8MI, {place(count), pg::make_call(F_FLOOR_FLOAT8, {place(count)})});
    Expr* between = pg::make_call(
        F_FLOAT8PL,
        {low, pg::make_call(F_FLOAT8MUL, {rest, pg::make_call(F_FLOAT8MI, {high, low})})});
    // As a column the interpolation is computed within the plan, where an overflow falls back and
    // raises no error.
    const auto attribute = static_cast<AttrNumber>(results_.columns.size() + 1);
    results_.columns[attribute] = {
        pg::make_case(pg::make_call(F_FLOAT8EQ, {rest, pg::make_double(0)}), low, between)};
    return pg::make_variable(results_id_, attribute, between);
  }

  OperatorPool& pool_;
  const ::Plan* origin_;
  const Operator* input_;
  GroupOperator group_;
  int id_;  // the new grouping's id
  int results_id_;
  UnionOperator results_{.passes_input = true};
  std::vector<Numbered> numbered_;
};

}  // namespace

void check_ordered_aggregate(const Aggref* aggregate) {
  if ((aggregate->aggkind == AGGKIND_NORMAL && aggregate->aggorder == NIL) ||
      collects_rows(aggregate))
    return;
  if (!picks_rows(aggregate))
    throw Declined{
        "one of its aggregates is not available on the device with ORDER BY or WITHIN GROUP"};
  if (is_percentile(aggregate->aggfnoid) && fractions_of(aggregate).empty())
    throw Declined{"a percentile's fraction is not a constant from 0 to 1"};
}

Aggref* as_element_aggregate(const Expr* expression) {
  const auto* element = pg::as<SubscriptingRef>(expression);
  if (!IsA(expression, SubscriptingRef) || element->reflowerindexpr != NIL ||
      list_length(element->refupperindexpr) != 1)
    return nullptr;
  const auto* array = pg::as<Aggref>(element->refexpr);
  const auto* index = pg::as<Const>(linitial(element->refupperindexpr));
  if (!IsA(array, Aggref) || array->aggfnoid != F_ARRAY_AGG_ANYNONARRAY || array->aggorder == NIL ||
      array->aggdistinct != NIL || !IsA(index, Const) || index->constisnull)
    return nullptr;
  auto* picker = pg::make_node<Aggref>(T_Aggref);
  *picker = *array;
  picker->aggtype = pg::type_of(expression);
  picker->aggdirectargs = pg::to_list<Expr>({pg::make_bigint(DatumGetInt32(index->constvalue))});
  return picker;
}

bool picks_rows(const Aggref* aggregate) {
  return is_percentile(aggregate->aggfnoid) || aggregate->aggfnoid == F_MODE ||
         (aggregate->aggfnoid == F_ARRAY_AGG_ANYNONARRAY && aggregate->aggdirectargs != NIL);
}

const Operator* expand_picking_aggregates(OperatorPool& pool, const Operator& op) {
  return PickExpander(pool, op).expand(op);
}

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
