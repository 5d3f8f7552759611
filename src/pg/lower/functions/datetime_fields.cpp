// extract, which returns a numeric, and date_part, which returns a double.
#include <algorithm>
#include <array>

#include "pg/compat/versions.h"
#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric.h"
#include "pg/lower/functions/time_zone.h"

extern "C" {
#include <utils/datetime.h>
}

namespace offload {
namespace {

// What a field's kernel function takes.
enum class Source : uint8_t { Date, Time, Offset, Interval };

struct Field {
  int unit;
  Source source;
  // The kernel function, which gives the field times 10^scale. Without a name, the source is that
  // value.
  std::string_view kernel;
  bool grows = false;  // the field is infinite, not null, for an infinite date
  int scale = 0;
  std::string_view to_float = "integer_to_float8";
};

constexpr auto kFields = std::to_array<Field>({
    {DTK_MILLENNIUM, Source::Date, "date_millennium", true},
    {DTK_CENTURY, Source::Date, "date_century", true},
    {DTK_DECADE, Source::Date, "date_decade", true},
    {DTK_YEAR, Source::Date, "date_year", true},
    {DTK_ISOYEAR, Source::Date, "date_isoyear", true},
    {DTK_QUARTER, Source::Date, "date_quarter"},
    {DTK_MONTH, Source::Date, "date_month"},
    {DTK_WEEK, Source::Date, "date_week"},
    {DTK_DAY, Source::Date, "date_day"},
    {DTK_DOY, Source::Date, "date_doy"},
    {DTK_DOW, Source::Date, "date_dow"},
    {DTK_ISODOW, Source::Date, "date_isodow"},
    {DTK_HOUR, Source::Time, "time_hour"},
    {DTK_MINUTE, Source::Time, "time_minute"},
    {DTK_SECOND, Source::Time, "time_microseconds", false, 6, "seconds_part"},
    {DTK_MILLISEC, Source::Time, "time_microseconds", false, 3, "milliseconds_part"},
    {DTK_MICROSEC, Source::Time, "time_microseconds"},
    {DTK_TZ, Source::Offset, ""},
    {DTK_TZ_HOUR, Source::Offset, "offset_hour"},
    {DTK_TZ_MINUTE, Source::Offset, "offset_minute"},
    {DTK_MILLENNIUM, Source::Interval, "interval_millennium"},
    {DTK_CENTURY, Source::Interval, "interval_century"},
    {DTK_DECADE, Source::Interval, "interval_decade"},
    {DTK_YEAR, Source::Interval, "interval_year"},
    {DTK_QUARTER, Source::Interval,
     pg::kHasSignedQuarters ? "interval_signed_quarter" : "interval_quarter"},
    {DTK_MONTH, Source::Interval, "interval_month"},
    {DTK_DAY, Source::Interval, "interval_day"},
    {DTK_HOUR, Source::Interval, "interval_hour"},
    {DTK_MINUTE, Source::Interval, "interval_minute"},
    {DTK_SECOND, Source::Interval, "interval_microseconds", false, 6, "seconds_part"},
    {DTK_MILLISEC, Source::Interval, "interval_microseconds", false, 3, "milliseconds_part"},
    {DTK_MICROSEC, Source::Interval, "interval_microseconds"},
});

bool type_has(Oid type, Source source) {
  switch (type) {
    case DATEOID: return source == Source::Date;
    case TIMEOID: return source == Source::Time;
    case INTERVALOID: return source == Source::Interval;
    case TIMESTAMPOID: return source == Source::Date || source == Source::Time;
    default: return source != Source::Interval;
  }
}

class FieldReader {
 public:
  FieldReader(Lowering& lowering, const Call& call)
      : lowering_(lowering),
        graph_(lowering.graph()),
        name_(call.arguments[0]),
        operand_(call.arguments[1]),
        type_(base_type_of(operand_)),
        value_(lowering.lower_as(operand_, sql_type(type_).device_type)),
        wants_float_(result_type(call) == kFloat) {}

  NodeId read() {
    const int unit = decode_unit(name_, UnitNames::Fields);
    if (unit == DTK_EPOCH) return wants_float_ ? float_epoch() : numeric_epoch();
    if (unit == DTK_JULIAN && type_has(type_, Source::Date)) return julian_day();
    const auto* field = std::ranges::find_if(
        kFields, [&](const Field& row) { return row.unit == unit && type_has(type_, row.source); });
    if (field == kFields.end()) decline_unit(name_);

    NodeId result = source(field->source);
    if (!field->kernel.empty()) result = graph_.call(field->kernel, kInteger, {result});
    if (wants_float_) result = graph_.call(field->to_float, kFloat, {result});
    if (field->grows) return wants_float_ ? or_infinity(result) : if_finite(result, field->scale);
    if (!wants_float_) result = as_decimal(graph_, result, field->scale);
    return type_has(type_, Source::Date) ? null_unless(graph_, is_finite(), result) : result;
  }

 private:
  NodeId clock() { return lower_moment(lowering_, operand_, TIMESTAMPOID, kDoubts); }

  NodeId source(Source wanted) {
    if (type_ != TIMESTAMPOID && type_ != TIMESTAMPTZOID) return value_;
    if (wanted == Source::Offset) {
      return graph_.call("zone_offset", kInteger, {value_, session_zone(lowering_, Toward::Local)},
                         kDoubts);
    }
    return graph_.call(wanted == Source::Date ? "whole_days" : "time_of_day", kInteger, {clock()});
  }

  NodeId is_finite() {
    return graph_.call(type_ == DATEOID ? "date_is_finite" : "timestamp_is_finite", kBoolean,
                       {value_});
  }

  // date_part casts a date to a timestamp first, so this function sees no date.
  NodeId or_infinity(NodeId part) {
    return graph_.call("part_or_infinity", kFloat, {part, value_});
  }

  NodeId if_finite(NodeId field, int scale) {
    return graph_.call("field_if_finite", decimal_type(scale), {field, is_finite()}, kDoubts);
  }

  NodeId float_epoch() {
    switch (type_) {
      case TIMEOID: return graph_.call("time_epoch_part", kFloat, {value_});
      case INTERVALOID: return graph_.call("interval_epoch_part", kFloat, {value_});
      default: return or_infinity(graph_.call("timestamp_epoch_part", kFloat, {value_}));
    }
  }

  NodeId numeric_epoch() {
    constexpr int kScale = 6;
    switch (type_) {
      case DATEOID: return if_finite(graph_.call("date_epoch", kInteger, {value_}), 0);
      case TIMEOID: return as_decimal(graph_, value_, kScale);
      case INTERVALOID:
        return graph_.call("interval_epoch", decimal_type(kScale), {value_}, kDoubts);
      default: return graph_.call("timestamp_epoch", decimal_type(kScale), {value_}, kDoubts);
    }
  }

  NodeId julian_day() {
    if (wants_float_) return or_infinity(graph_.call("timestamp_julian_part", kFloat, {clock()}));
    const NodeId day = if_finite(graph_.call("date_julian", kInteger, {source(Source::Date)}), 0);
    if (type_ == DATEOID) return day;
    // The fraction is a numeric quotient, whose scale depends on the time of day.
    const auto apply = [&](Oid function, NodeId left, NodeId right) {
      return lowering_.lower_call(
          function, {lowering_.stand_in(left, NUMERICOID), lowering_.stand_in(right, NUMERICOID)},
          InvalidOid);
    };
    return apply(F_NUMERIC_ADD, day,
                 apply(F_NUMERIC_DIV, as_decimal(graph_, source(Source::Time)),
                       as_decimal(graph_, graph_.literal(USECS_PER_DAY))));
  }

  Lowering& lowering_;
  Graph& graph_;
  Expr* name_;
  Expr* operand_;
  Oid type_;
  NodeId value_;
  bool wants_float_;
};

NodeId read_field(Lowering& lowering, const Call& call) {
  return FieldReader(lowering, call).read();
}

}  // namespace

void add_datetime_fields(Family& family) {
  for (const Oid function :
       {F_EXTRACT_TEXT_DATE, F_EXTRACT_TEXT_TIME, F_EXTRACT_TEXT_TIMESTAMP,
        F_EXTRACT_TEXT_TIMESTAMPTZ, F_EXTRACT_TEXT_INTERVAL, F_DATE_PART_TEXT_TIME,
        F_DATE_PART_TEXT_TIMESTAMP, F_DATE_PART_TEXT_TIMESTAMPTZ, F_DATE_PART_TEXT_INTERVAL}) {
    family.functions.push_back({function, "", kDoubts, read_field});
  }
}

}  // namespace offload
