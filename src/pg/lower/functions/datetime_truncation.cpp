#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/time_zone.h"

extern "C" {
#include <utils/datetime.h>
}

namespace offload {
namespace {

std::optional<int64_t> microseconds_in(int unit) {
  switch (unit) {
    case DTK_MICROSEC: return 1;
    case DTK_MILLISEC: return 1000;
    case DTK_SECOND: return USECS_PER_SEC;
    case DTK_MINUTE: return USECS_PER_MINUTE;
    case DTK_HOUR: return USECS_PER_HOUR;
    default: return std::nullopt;
  }
}

NodeId first_day(Graph& graph, Expr* unit_name, NodeId date) {
  const auto period = [&](int months, int first_year) {
    return graph.call("date_start_of_period", kInteger,
                      {date, graph.literal(months), graph.literal(first_year)});
  };
  switch (decode_unit(unit_name, UnitNames::Lengths)) {
    case DTK_DAY: return date;
    case DTK_WEEK: return graph.call("date_start_of_week", kInteger, {date});
    case DTK_MONTH: return period(1, 0);
    case DTK_QUARTER: return period(3, 0);
    case DTK_YEAR: return period(MONTHS_PER_YEAR, 0);
    case DTK_DECADE: return period(10 * MONTHS_PER_YEAR, 0);
    case DTK_CENTURY: return period(100 * MONTHS_PER_YEAR, 1);
    case DTK_MILLENNIUM: return period(1000 * MONTHS_PER_YEAR, 1);
    default: decline_unit(unit_name);
  }
}

// A unit shorter than a day keeps the moment's offset from UTC. Midnight has an offset of its own.
NodeId truncate_moment(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const auto convert = [&](NodeId moment, Toward toward) {
    if (call.function.oid == F_DATE_TRUNC_TEXT_TIMESTAMP) return moment;
    return convert_in_zone(
        graph, moment,
        call.function.oid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ
            ? session_zone(lowering, toward)
            : named_zone(lowering, call.arguments[2], toward, Abbreviation::WholeZone));
  };
  const NodeId moment = lowering.lower_as(call.arguments[1], kInteger);
  const NodeId clock = convert(moment, Toward::Local);
  if (const auto length = microseconds_in(decode_unit(call.arguments[0], UnitNames::Lengths))) {
    return graph.call("timestamp_truncate", kInteger, {moment, clock, graph.literal(*length)},
                      kRaises);
  }
  const NodeId day =
      first_day(graph, call.arguments[0], graph.call("whole_days", kInteger, {clock}));
  return convert(graph.call("timestamp_move_to", kInteger, {clock, day, graph.literal(0)}, kRaises),
                 Toward::Utc);
}

}  // namespace

void add_datetime_truncation(Family& family) {
  family.functions.insert(
      family.functions.end(),
      {
          {F_DATE_TRUNC_TEXT_TIMESTAMP, "", kRaises, truncate_moment},
          {F_DATE_TRUNC_TEXT_TIMESTAMPTZ, "", kRaises, truncate_moment},
          {F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, "", kRaises, truncate_moment},
          {F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, "timestamp_bin", kRaises},
          {F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, "timestamp_bin", kRaises},
      });
}

}  // namespace offload
