// Imports WindowAgg, and DISTINCT ON as a window.
#include <algorithm>
#include <cmath>

#include "pg/compat/versions.h"
#include "pg/import/importer.h"

extern "C" {
#include <catalog/pg_operator_d.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/timestamp.h>
#include <utils/typcache.h>
}

namespace offload {
namespace {

constexpr int kFrameOffsets = FRAMEOPTION_START_OFFSET | FRAMEOPTION_END_OFFSET;

bool is_ascending(const SortKey& key) { return pg::call(pg::is_less_than, key.ordering); }

// PostgreSQL raises the errors for an offset that is null, negative or otherwise not plain, also if
// there is no row.
Const* plain_offset(Node* offset) {
  auto* constant = pg::as<Const>(offset);
  const auto is_plain = [&](Datum value) {
    switch (constant->consttype) {
      case INT2OID:
      case INT4OID:
      case INT8OID: return DatumGetInt64(value) >= 0;
      case FLOAT8OID: return DatumGetFloat8(value) >= 0 && std::isfinite(DatumGetFloat8(value));
      case NUMERICOID:
        return std::isdigit(*DatumGetCString(
                   pg::call([&] { return DirectFunctionCall1(numeric_out, value); }))) != 0;
      case INTERVALOID: {
        const Interval* interval = DatumGetIntervalP(value);
        return interval->month >= 0 && interval->month < INT32_MAX && interval->day >= 0 &&
               interval->time >= 0;
      }
      default: return false;
    }
  };
  if (IsA(offset, Const) && !constant->constisnull && is_plain(constant->constvalue))
    return constant;
  throw Declined{"a frame's offset is not a constant of at least zero"};
}

Expr* as_bigint(Expr* integer) {
  const Oid type = pg::call(getBaseType, pg::type_of(integer));
  return type == INT8OID ? integer
                         : pg::make_call(type == INT2OID ? F_INT8_INT2 : F_INT8_INT4, {integer});
}

// Returns the key as RANGE compares it, and the functions that add an offset to that and subtract
// one.
std::tuple<Expr*, Oid, Oid> range_arithmetic(Expr* key) {
  switch (pg::call(getBaseType, pg::type_of(key))) {
    case INT2OID:
    case INT4OID:
    case INT8OID: return {as_bigint(key), F_INT8PL, F_INT8MI};
    case FLOAT4OID: return {pg::make_call(F_FLOAT8_FLOAT4, {key}), F_FLOAT8PL, F_FLOAT8MI};
    case FLOAT8OID: return {key, F_FLOAT8PL, F_FLOAT8MI};
    case NUMERICOID: return {key, F_NUMERIC_ADD, F_NUMERIC_SUB};
    case DATEOID: key = pg::make_call(F_TIMESTAMP_DATE, {key}); [[fallthrough]];
    case TIMESTAMPOID: return {key, F_TIMESTAMP_PL_INTERVAL, F_TIMESTAMP_MI_INTERVAL};
    case TIMESTAMPTZOID: return {key, F_TIMESTAMPTZ_PL_INTERVAL, F_TIMESTAMPTZ_MI_INTERVAL};
    default: throw Declined{"the device has no RANGE with an offset for its type"};
  }
}

void add_frame(const WindowAgg* plan, WindowOperator& window) {
  const int options = window.frame_options = plan->frameOptions;
  if ((options & kFrameOffsets) == 0) return;
  if (plan->startOffset != nullptr) window.start = &plain_offset(plan->startOffset)->xpr;
  if (plan->endOffset != nullptr) window.end = &plain_offset(plan->endOffset)->xpr;
  if ((options & FRAMEOPTION_RANGE) == 0) return;

  if (window.order.size() != 1) throw Declined{"its RANGE has a constant key"};
  SortKey& key = window.order.front();
  const bool ascending = is_ascending(key);
  const auto [value, add, subtract] = range_arithmetic(key.expression);
  const TypeCacheEntry* order =
      pg::call(lookup_type_cache, pg::call(getBaseType, pg::type_of(value)),
               TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
  key.expression = value;
  key.ordering = ascending ? order->lt_opr : order->gt_opr;
  for (const auto& [bound, precedes] :
       {std::pair(&window.start, FRAMEOPTION_START_OFFSET_PRECEDING),
        std::pair(&window.end, FRAMEOPTION_END_OFFSET_PRECEDING)}) {
    if (*bound == nullptr) continue;
    *bound = pg::make_call(((options & precedes) != 0) == ascending ? subtract : add,
                           {value, add == F_INT8PL ? as_bigint(*bound) : *bound});
  }
}

// Makes each of PostgreSQL's window functions from the results that a device has.
class FunctionTranslator {
 public:
  FunctionTranslator(WindowOperator& window, int id) : window_(window), id_(id) {}

  Expr* translate(const WindowFunc* call) {
    const std::vector<Expr*> arguments = pg::elements<Expr>(call->args);
    if (call->winagg) {
      Aggref* aggregate =
          pg::make_aggregate(call->winfnoid, call->wintype, arguments, call->aggfilter);
      aggregate->inputcollid = call->inputcollid;
      aggregate->aggcollid = call->wincollid;
      return add({WindowResult::Aggregate, &aggregate->xpr});
    }
    if (pg::ignores_nulls(call)) throw Declined{"IGNORE NULLS is not available on the device"};
    switch (call->winfnoid) {
      case F_ROW_NUMBER: return add({WindowResult::RowNumber});
      case F_RANK_: return add({WindowResult::Rank});
      case F_DENSE_RANK_: return add({WindowResult::DenseRank});
      case F_PERCENT_RANK_: return percent_rank();
      case F_CUME_DIST_:
        return ratio(add({WindowResult::RowsToLastPeer}), add({WindowResult::PartitionRows}));
      case F_NTILE: return tile(positive_constant(arguments[0]));
      case F_FIRST_VALUE: return add({WindowResult::Nth, arguments[0], pg::make_bigint(1)});
      case F_NTH_VALUE:
        return add({WindowResult::Nth, arguments[0], positive_constant(arguments[1])});
      case F_LAST_VALUE: return add({WindowResult::Last, arguments[0]});
      case F_LAG_ANYELEMENT:
      case F_LAG_ANYELEMENT_INT4:
      case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE: return shifted(arguments, true);
      case F_LEAD_ANYELEMENT:
      case F_LEAD_ANYELEMENT_INT4:
      case F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE: return shifted(arguments, false);
      default: throw Declined{"one of its window functions is not available on the device"};
    }
  }

  Expr* add(WindowFunction function) {
    const auto is_same = [&](const WindowFunction& other) {
      return other.result == function.result && pg::is_equal(other.value, function.value) &&
             pg::is_equal(other.position, function.position) &&
             pg::is_equal(other.otherwise, function.otherwise);
    };
    const size_t index =
        std::ranges::find_if(window_.functions, is_same) - window_.functions.begin();
    if (index == window_.functions.size()) window_.functions.push_back(function);
    return window_.column(id_, index);
  }

 private:
  static Expr* positive_constant(Expr* count) {
    const auto* constant = pg::as<Const>(count);
    if (!IsA(count, Const) || constant->constisnull || DatumGetInt32(constant->constvalue) <= 0)
      throw Declined{"the count in ntile or nth_value is not a positive constant"};
    return pg::make_bigint(DatumGetInt32(constant->constvalue));
  }
  static Expr* less_one(Expr* count) {
    return pg::make_call(F_INT8MI, {count, pg::make_bigint(1)});
  }
  static Expr* plus_one(Expr* count) {
    return pg::make_call(F_INT8PL, {count, pg::make_bigint(1)});
  }
  static Expr* ratio(Expr* part, Expr* whole) {
    return pg::make_call(
        F_FLOAT8DIV, {pg::make_call(F_FLOAT8_INT8, {part}), pg::make_call(F_FLOAT8_INT8, {whole})});
  }

  Expr* percent_rank() {
    Expr* others = less_one(add({WindowResult::PartitionRows}));
    return pg::make_case(pg::make_call(F_INT8GT, {others, pg::make_bigint(0)}),
                         ratio(less_one(add({WindowResult::Rank})), others), pg::make_double(0));
  }

  // The first tiles get one more row each, until the remainder is used up.
  Expr* tile(Expr* tiles) {
    Expr* rows = add({WindowResult::PartitionRows});
    Expr* before = less_one(add({WindowResult::RowNumber}));
    Expr* size = pg::make_call(F_INT8DIV, {rows, tiles});
    Expr* larger = pg::make_call(F_INT8MOD, {rows, tiles});
    Expr* is_in_larger =
        pg::make_call(F_INT8LT, {before, pg::make_call(F_INT8MUL, {larger, plus_one(size)})});
    return pg::make_call(
        F_INT4_INT8,
        {plus_one(pg::make_case(
            is_in_larger, pg::make_call(F_INT8DIV, {before, plus_one(size)}),
            pg::make_call(F_INT8DIV, {pg::make_call(F_INT8MI, {before, larger}), size})))});
  }

  Expr* shifted(const std::vector<Expr*>& arguments, bool goes_back) {
    Expr* steps = arguments.size() > 1 ? as_bigint(arguments[1]) : pg::make_bigint(1);
    Expr* value = add({WindowResult::Shifted, arguments[0],
                       goes_back ? pg::make_call(F_INT8UM, {steps}) : steps,
                       arguments.size() > 2 ? arguments[2] : nullptr});
    if (arguments.size() == 1 ||
        (IsA(arguments[1], Const) && !pg::as<Const>(arguments[1])->constisnull))
      return value;
    return pg::make_case(pg::make_null_test(steps, IS_NOT_NULL), value);
  }

  WindowOperator& window_;
  int id_;
};

// The planner sorts w and w::text as one column, with operators that find different rows equal.
bool has_same_peers(const GroupKey& key, const SortKey& sorted) {
  return key.collation == sorted.collation &&
         key.equality == pg::call(get_equality_op_for_ordering_op, sorted.ordering, nullptr) &&
         pg::is_equal(pg::without_relabelling(key.expression),
                      pg::without_relabelling(sorted.expression));
}

bool tells_peers_apart(const WindowOperator& window) {
  constexpr int kWhole =
      FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING;
  return std::ranges::any_of(window.functions, [&](const WindowFunction& function) {
    if (function.result != WindowResult::Aggregate)
      return function.result == WindowResult::RowNumber || function.result >= WindowResult::Shifted;
    return (window.frame_options & FRAMEOPTION_ROWS) != 0 &&
           (window.frame_options & kWhole) != kWhole;
  });
}

// Returns the keys of the input's order that the window does not have.
std::vector<SortKey> further_keys(const WindowOperator& window, const Imported& input) {
  std::vector<SortKey> keys = input.order.value_or(std::vector<SortKey>());
  std::erase_if(keys, [&](const SortKey& key) {
    return std::ranges::any_of(window.partition,
                               [&](const GroupKey& own) { return has_same_peers(own, key); }) ||
           std::ranges::any_of(window.order, [&](const SortKey& own) {
             return own.expression == key.expression && own.ordering == key.ordering &&
                    own.collation == key.collation;
           });
  });
  return keys;
}

}  // namespace

std::vector<GroupKey> Importer::keys_of(KeyColumns columns, const Imported& input) {
  std::vector<GroupKey> keys;
  for (int key = 0; key < columns.count; ++key) {
    Expr* value = input.outputs.at(columns.positions[key] - 1);
    keys.push_back({value, columns.equalities[key], columns.collations[key]});
    findings_.expressions.push_back(pg::make_null_safe_equality(columns.equalities[key], value,
                                                                value, columns.collations[key]));
  }
  return keys;
}

Imported Importer::import_window(WindowAgg* plan) {
  Imported input = import(plan->plan.lefttree);
  current_ = &plan->plan;
  WindowOperator window{keys_of(
      {plan->partNumCols, plan->partColIdx, plan->partOperators, plan->partCollations}, input)};
  // The node has only the keys' equalities. Their directions are those of its input.
  for (const GroupKey& key : keys_of(
           {plan->ordNumCols, plan->ordColIdx, plan->ordOperators, plan->ordCollations}, input)) {
    const auto is_it = [&](const SortKey& other) { return has_same_peers(key, other); };
    if (!input.order) throw Declined{"its rows come in the order of an index"};
    const auto sorted = std::ranges::find_if(*input.order, is_it);
    if (sorted == input.order->end()) throw Declined{"PostgreSQL does not sort by one of its keys"};
    window.order.push_back(*sorted);
  }
  std::vector<SortKey> further = further_keys(window, input);
  add_frame(plan, window);

  std::map<const Expr*, const WindowFunc*> calls;
  pg::any_node(plan->plan.targetlist, [&](Node* node) {
    if (IsA(node, WindowFunc))
      calls[pg::as<Expr>(node)] =
          pg::as<WindowFunc>(translate(require_stable(pg::as<Expr>(node)), {&input}, input.op));
    return false;
  });
  Operator op = *pool_.make(WindowOperator{}, {input.op}, &plan->plan);
  FunctionTranslator translator(window, op.id);
  std::map<const Expr*, Expr*> results;
  pg::any_node(plan->plan.targetlist, [&](Node* node) {
    if (IsA(node, WindowFunc))
      results[pg::as<Expr>(node)] = translator.translate(calls.at(pg::as<Expr>(node)));
    return false;
  });

  // Windows that share a sort see peers in one order.
  std::optional<std::vector<SortKey>> order = input.order;
  if (tells_peers_apart(window)) {
    if (!order || order->empty())
      throw Declined{"its functions follow the order in which PostgreSQL reads the rows"};
    window.tie_breakers = std::move(further);
    order->push_back({translator.add({WindowResult::RowNumber}), Int8LessOperator});
  }
  op.detail = std::move(window);
  const auto result_of = [&](Expr* part) {
    return results.contains(part) ? results.at(part) : nullptr;
  };
  Imported windowed =
      project(&plan->plan, {.outer = &input, .computed = result_of}, pool_.revise(std::move(op)));
  // A lower window's run condition is among the top one's conditions.
  if (plan->topWindow) {
    const Imported own = windowed;
    windowed.op = add_filters(plan->runCondition, {.outer = &own}, windowed.op);
  }
  const auto filtered = [&](Expr* part) -> Expr* {
    const auto same = std::ranges::find_if(
        results, [&](const auto& one) { return pg::is_equal(one.first, part); });
    return same != results.end() ? same->second : nullptr;
  };
  windowed.op = add_filters(plan->plan.qual, {.outer = &input, .computed = filtered}, windowed.op);
  windowed.order = std::move(order);
  return windowed;
}

Imported Importer::import_distinct_on(Unique* plan, Imported input) {
  if (!input.order) throw Declined{"its rows come in the order of an index"};
  WindowOperator window{
      keys_of({plan->numCols, plan->uniqColIdx, plan->uniqOperators, plan->uniqCollations}, input)};
  window.tie_breakers = further_keys(window, input);
  window.functions = {{WindowResult::RowNumber}};
  const Operator* op = pool_.make(window, {input.op}, &plan->plan);
  input.op = pool_.with_filters(
      op, {pg::make_call(F_INT8EQ, {window.column(op->id, 0), pg::make_bigint(1)})});
  return pass_through(&plan->plan, input);
}

}  // namespace offload
