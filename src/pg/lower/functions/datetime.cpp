#include "pg/lower/functions/datetime.h"

#include "pg/lower/functions/integer.h"
#include "pg/lower/functions/time_zone.h"

extern "C" {
#include <utils/date.h>
}

namespace offload {
namespace {

template <Oid type>
NodeId cast_moment(Lowering& lowering, const Call& call) {
  return lower_moment(lowering, call.arguments[0], type, call.function.traits);
}

NodeId cast_to_date(Lowering& lowering, const Call& call) {
  const NodeId clock = lower_moment(lowering, call.arguments[0], TIMESTAMPOID, kDoubts);
  return lowering.graph().call("timestamp_to_date", kInteger, {clock});
}

NodeId cast_to_time(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId clock = lower_moment(lowering, call.arguments[0], TIMESTAMPOID, kDoubts);
  const NodeId is_finite = graph.call("timestamp_is_finite", kBoolean, {clock});
  return null_unless(graph, is_finite, graph.call("time_of_day", kInteger, {clock}));
}

template <Toward toward>
NodeId at_time_zone(Lowering& lowering, const Call& call) {
  const NodeId zone = named_zone(lowering, call.arguments[0], toward, Abbreviation::Offset);
  return convert_in_zone(lowering.graph(), lowering.lower_as(call.arguments[1], kInteger), zone);
}

}  // namespace

NodeId lower_moment(Lowering& lowering, Expr* expression, Oid type, Traits traits) {
  Graph& graph = lowering.graph();
  const Oid given = base_type_of(expression);
  NodeId moment = lowering.lower_as(expression, kInteger);
  if (given == DATEOID) moment = graph.call("date_to_timestamp", kInteger, {moment}, traits);
  if ((given == TIMESTAMPTZOID) == (type == TIMESTAMPTZOID)) return moment;
  const Toward toward = type == TIMESTAMPTZOID ? Toward::Utc : Toward::Local;
  return convert_in_zone(graph, moment, session_zone(lowering, toward), traits);
}

NodeId null_unless(Graph& graph, NodeId condition, NodeId value) {
  return graph.choose(condition, value, graph.null(graph.type(value)));
}

Family datetime_family() {
  Family family{"Dates and times"};
  family.types = {
      {DATEOID, kInteger, integer_column<DateADT>, integer_argument},
      {TIMEOID, kInteger, integer_column<TimeADT>, integer_argument},
      {TIMESTAMPOID, kInteger, integer_column<Timestamp>, integer_argument},
      {TIMESTAMPTZOID, kInteger, integer_column<TimestampTz>, integer_argument},
  };
  family.functions = {
      {F_DATE_PLI, "date_add_days", kRaises},
      {F_DATE_MII, "date_subtract_days", kRaises},
      {F_DATE_MI, "date_difference", kRaises},
      {F_DATETIME_PL, "date_add_time", kRaises},
      {F_TIMESTAMP_DATE_TIME, "date_add_time", kRaises},
      {F_TIMESTAMP_DATE, "", kRaises, cast_moment<TIMESTAMPOID>},
      {F_TIMESTAMP_TIMESTAMPTZ, "", kRaises, cast_moment<TIMESTAMPOID>},
      {F_TIMESTAMPTZ_DATE, "", kRaises, cast_moment<TIMESTAMPTZOID>},
      {F_TIMESTAMPTZ_TIMESTAMP, "", kRaises, cast_moment<TIMESTAMPTZOID>},
      {F_DATE_TIMESTAMP, "", kTotal, cast_to_date},
      {F_DATE_TIMESTAMPTZ, "", kDoubts, cast_to_date},
      {F_TIME_TIMESTAMP, "", kTotal, cast_to_time},
      {F_TIME_TIMESTAMPTZ, "", kDoubts, cast_to_time},
      {F_TO_TIMESTAMP_FLOAT8, "timestamp_from_epoch", kRaises},
      {F_TIMEZONE_TEXT_TIMESTAMP, "", kRaises, at_time_zone<Toward::Utc>},
      {F_TIMEZONE_TEXT_TIMESTAMPTZ, "", kRaises, at_time_zone<Toward::Local>},
      {F_TIMEZONE_INTERVAL_TIMESTAMP, "offset_to_utc", kRaises},
      {F_TIMEZONE_INTERVAL_TIMESTAMPTZ, "offset_to_local", kRaises},
      {F_ISFINITE_DATE, "date_is_finite"},
      {F_ISFINITE_TIMESTAMP, "timestamp_is_finite"},
      {F_ISFINITE_TIMESTAMPTZ, "timestamp_is_finite"},
  };
  add_datetime_comparisons(family);
  add_datetime_fields(family);
  add_datetime_truncation(family);
  add_intervals(family);
  return family;
}

}  // namespace offload
