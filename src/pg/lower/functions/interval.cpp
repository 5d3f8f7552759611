#include "pg/compat/versions.h"
#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/time_zone.h"
#include "pg/lower/ranges.h"

extern "C" {
#include <utils/fmgrprotos.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

constexpr std::string_view kFromSpan = "interval_from_span";

template <auto part>
NodeId part_column(Lowering& lowering, const Var& variable, const char* form) {
  const auto read = [](const char* value) -> int64_t {
    return reinterpret_cast<const Interval*>(value)->*part;
  };
  return lowering.column(integer_source(variable.varattno, form, read), kInteger);
}

NodeId recheck_infinities(Lowering& lowering, NodeId interval) {
  if (!pg::kHasInfiniteIntervals) return interval;
  return lowering.graph().call("interval_finite", kInterval, {interval}, kDoubts);
}

NodeId interval_column(Lowering& lowering, const Var& variable) {
  return recheck_infinities(
      lowering, lowering.graph().call("interval_of", kInterval,
                                      {part_column<&Interval::month>(lowering, variable, "months"),
                                       part_column<&Interval::day>(lowering, variable, "days"),
                                       part_column<&Interval::time>(lowering, variable, "time")}));
}

NodeId interval_argument(Lowering& lowering, Expr* expression) {
  const auto write = [](Datum value, ArgumentWriter& out) {
    const Interval* interval = DatumGetIntervalP(value);
    out.set_words(interval->month, interval->day, interval->time);
  };
  return recheck_infinities(lowering, lowering.argument(expression, kInterval, write));
}

int compare_span(int64_t microseconds, Datum bound) {
  Interval span{.time = microseconds};
  return DatumGetInt32(
      pg::call(DirectFunctionCall2Coll, interval_cmp, InvalidOid, IntervalPGetDatum(&span), bound));
}

NodeId compare_intervals(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  if (const auto comparison = against_argument(call)) {
    const Operation value = graph[lowering.lower(comparison->value)];
    if (value.function == kFromSpan) {
      return compare_by_range(lowering, *comparison, value.inputs[0], {compare_span});
    }
  }
  const NodeId order = graph.call("interval_compare", kInteger,
                                  {lowering.lower_as(call.arguments[0], kInterval),
                                   lowering.lower_as(call.arguments[1], kInterval)});
  return graph.compare(call.function.comparison, order, graph.literal(0));
}

NodeId subtract_timestamps(Lowering& lowering, const Call& call) {
  const NodeId span = lowering.graph().call("timestamp_span", kInteger,
                                            {lowering.lower_as(call.arguments[0], kInteger),
                                             lowering.lower_as(call.arguments[1], kInteger)},
                                            kRaises);
  return lowering.graph().call(kFromSpan, kInterval, {span});
}

enum class Move : uint8_t { Forward, Back };

template <Move move>
NodeId move_by_interval(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const Oid type = base_type_of(call.arguments[0]);
  std::vector<NodeId> inputs{type == DATEOID
                                 ? lower_moment(lowering, call.arguments[0], TIMESTAMPOID)
                                 : lowering.lower_as(call.arguments[0], kInteger),
                             lowering.lower_as(call.arguments[1], kInterval)};
  if (move == Move::Back) {
    inputs[1] = graph.call("interval_negate", kInterval, {inputs[1]}, kDoubts);
  }
  // A vectorised loop pays for every step, even one that no row takes.
  if (const std::optional<Datum> constant = constant_value(call.arguments[1])) {
    const Interval* by = DatumGetIntervalP(*constant);
    inputs[1] = graph.call("interval_keep_parts", kInterval,
                           {inputs[1], graph.boolean(by->month != 0), graph.boolean(by->day != 0)});
  }
  if (type == TIMESTAMPTZOID) {
    inputs.push_back(session_zone(lowering, Toward::Local));
    inputs.push_back(session_zone(lowering, Toward::Utc));
  }
  return graph.call(call.function.kernel, kInteger, std::move(inputs), call.function.traits);
}

constexpr Rule kAdd = move_by_interval<Move::Forward>;
constexpr Rule kSubtract = move_by_interval<Move::Back>;

}  // namespace

void add_intervals(Family& family) {
  family.types.push_back({INTERVALOID, kInterval, interval_column, interval_argument});
  family.functions.insert(
      family.functions.end(),
      {
          {F_INTERVAL_PL, "interval_add", kRaises},
          {F_INTERVAL_MI, "interval_subtract", kRaises},
          {F_INTERVAL_UM, "interval_negate", kRaises},
          {F_INTERVAL_MUL, "interval_multiply", kRaises},
          {F_MUL_D_INTERVAL, "factor_times_interval", kRaises},
          {F_INTERVAL_TIME, "time_to_interval"},
          {F_TIME_MI_TIME, "time_difference"},
          {F_TIMESTAMP_MI, "", kRaises, subtract_timestamps},
          {F_TIMESTAMPTZ_MI, "", kRaises, subtract_timestamps},
          {F_DATE_PL_INTERVAL, "timestamp_add_interval", kRaises, kAdd},
          {F_DATE_MI_INTERVAL, "timestamp_add_interval", kRaises, kSubtract},
          {F_TIMESTAMP_PL_INTERVAL, "timestamp_add_interval", kRaises, kAdd},
          {F_TIMESTAMP_MI_INTERVAL, "timestamp_add_interval", kRaises, kSubtract},
          {F_TIMESTAMPTZ_PL_INTERVAL, "timestamptz_add_interval", kRaises, kAdd},
          {F_TIMESTAMPTZ_MI_INTERVAL, "timestamptz_add_interval", kRaises, kSubtract},
          {F_TIME_PL_INTERVAL, "time_add_interval", kDoubts, kAdd},
          {F_TIME_MI_INTERVAL, "time_add_interval", kDoubts, kSubtract},
      });
  family.add_comparisons(compare_intervals, {F_INTERVAL_EQ, F_INTERVAL_NE, F_INTERVAL_LT,
                                             F_INTERVAL_LE, F_INTERVAL_GT, F_INTERVAL_GE});
}

}  // namespace offload
