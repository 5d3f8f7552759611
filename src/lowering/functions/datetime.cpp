#include "lowering/functions/integer.h"
#include "lowering/ranges.h"

extern "C" {
#include <utils/date.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

bool is_date(Expr* expression) { return sql_type(pg::type_of(expression)).oid == DATEOID; }

NodeId compare_date_with_timestamp(Lowering& lowering, const Call& call) {
  if (const auto comparison = against_argument(call)) {
    const NodeId value = lowering.lower(comparison->value);
    if (is_date(comparison->value)) {
      return compare_by_range(lowering, *comparison, value,
                              {[](int64_t date, Datum bound) {
                                 return date_cmp_timestamp_internal(date, DatumGetTimestamp(bound));
                               },
                               {DATEVAL_NOBEGIN, DATEVAL_NOEND}});
    }
    return compare_by_range(lowering, *comparison, value, {[](int64_t moment, Datum bound) {
                              return -date_cmp_timestamp_internal(DatumGetDateADT(bound), moment);
                            }});
  }
  const auto as_timestamp = [&](Expr* side) {
    const NodeId value = lowering.lower(side);
    return is_date(side) ? lowering.graph().call("date_to_timestamp", kInteger, {value}, kDoubts)
                         : value;
  };
  const NodeId left = as_timestamp(call.arguments[0]);
  return lowering.graph().compare(call.function.comparison, left, as_timestamp(call.arguments[1]));
}

}  // namespace

Family datetime_family() {
  Family family{"Dates and times"};
  family.types = {
      {DATEOID, kInteger, integer_column<DateADT>, integer_argument},
      {TIMESTAMPOID, kInteger, integer_column<Timestamp>, integer_argument},
      {TIMESTAMPTZOID, kInteger, integer_column<TimestampTz>, integer_argument},
  };
  family.functions = {
      {F_DATE_PLI, "date_add_days", kRaises},
      {F_DATE_MII, "date_subtract_days", kRaises},
      {F_DATE_MI, "date_difference", kRaises},
      {F_TIMESTAMP_DATE, "date_to_timestamp", kRaises},
      {F_DATE_TIMESTAMP, "timestamp_to_date"},
      {F_ISFINITE_DATE, "date_is_finite"},
      {F_ISFINITE_TIMESTAMP, "timestamp_is_finite"},
      {F_ISFINITE_TIMESTAMPTZ, "timestamp_is_finite"},
  };
  family.add_comparisons(compare_integers,
                         {F_DATE_EQ, F_DATE_NE, F_DATE_LT, F_DATE_LE, F_DATE_GT, F_DATE_GE});
  family.add_comparisons(compare_integers, {F_TIMESTAMP_EQ, F_TIMESTAMP_NE, F_TIMESTAMP_LT,
                                            F_TIMESTAMP_LE, F_TIMESTAMP_GT, F_TIMESTAMP_GE});
  family.add_comparisons(compare_integers, {F_TIMESTAMPTZ_EQ, F_TIMESTAMPTZ_NE, F_TIMESTAMPTZ_LT,
                                            F_TIMESTAMPTZ_LE, F_TIMESTAMPTZ_GT, F_TIMESTAMPTZ_GE});
  family.add_comparisons(compare_date_with_timestamp,
                         {F_DATE_EQ_TIMESTAMP, F_DATE_NE_TIMESTAMP, F_DATE_LT_TIMESTAMP,
                          F_DATE_LE_TIMESTAMP, F_DATE_GT_TIMESTAMP, F_DATE_GE_TIMESTAMP});
  family.add_comparisons(compare_date_with_timestamp,
                         {F_TIMESTAMP_EQ_DATE, F_TIMESTAMP_NE_DATE, F_TIMESTAMP_LT_DATE,
                          F_TIMESTAMP_LE_DATE, F_TIMESTAMP_GT_DATE, F_TIMESTAMP_GE_DATE});
  return family;
}

}  // namespace offload
