// Ordered aggregates that take their value from the rows at certain positions.
#include "pg/import/ordered_aggregates.h"

#include <algorithm>

extern "C" {
#include <catalog/pg_aggregate.h>
#include <catalog/pg_collation_d.h>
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

void check_picking_aggregate(const Aggref* aggregate) {
  if (is_percentile(aggregate->aggfnoid) && fractions_of(aggregate).empty())
    throw Declined{"a percentile's fraction is not a constant from 0 to 1"};
}

const Operator* expand_picking_aggregates(OperatorPool& pool, const Operator& op) {
  return PickExpander(pool, op).expand(op);
}

}  // namespace offload
