#include <algorithm>

#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/integer.h"
#include "pg/lower/functions/time_zone.h"
#include "pg/lower/ranges.h"

extern "C" {
#include <utils/date.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

// Compares values of two different types. A Datum of any of these types converts to its integer.
int compare_values(Oid left_type, int64_t left, Oid right_type, int64_t right) {
  if (right_type == DATEOID || left_type == TIMESTAMPTZOID) {
    return -compare_values(right_type, right, left_type, left);
  }
  if (left_type == TIMESTAMPOID) return pg::call(timestamp_cmp_timestamptz_internal, left, right);
  return pg::call(
      right_type == TIMESTAMPOID ? date_cmp_timestamp_internal : date_cmp_timestamptz_internal,
      static_cast<DateADT>(left), right);
}

// Bisection also tries codes that are no valid value. Each counts as the nearest that is.
CodeOrder order_against(Oid type, Oid bound_type) {
  const bool is_date = type == DATEOID;
  const IntegerRange codes =
      is_date ? IntegerRange{DATEVAL_NOBEGIN, DATEVAL_NOEND} : IntegerRange{};
  const IntegerRange finite =
      is_date ? IntegerRange{-POSTGRES_EPOCH_JDATE, DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1}
              : IntegerRange{MIN_TIMESTAMP, END_TIMESTAMP - 1};
  return {[=](int64_t code, Datum bound) {
            if (code != codes.low && code != codes.high) {
              code = std::clamp(code, finite.low, finite.high);
            }
            return compare_values(type, code, bound_type, DatumGetInt64(bound));
          },
          codes};
}

// A local time that the clocks skipped means a later moment than those just after the gap. So
// local times cross a bound shortly after a gap more than once. Returns those between the
// crossings, in microseconds; there are none for any other bound.
IntegerRange local_times_out_of_order(TimestampTz bound) {
  constexpr IntegerRange kNone{1, 0};
  constexpr int64_t kMargin = 3 * kMaxZoneOffset;
  if (TIMESTAMP_NOT_FINITE(bound)) return kNone;
  // There is no room to look for a gap at the ends of time.
  if (bound < MIN_TIMESTAMP + kMargin) return {DT_NOBEGIN + 1, bound + kMaxZoneOffset};
  if (bound > END_TIMESTAMP - kMargin) return {bound - kMaxZoneOffset, DT_NOEND - 1};
  const Timestamp second = bound - bound % USECS_PER_SEC;
  const std::vector<OffsetStep> steps = offset_steps(
      {session_timezone}, Toward::Utc, second - kMaxZoneOffset, second + kMaxZoneOffset);
  const auto jumps_back_over_bound = [&](const OffsetStep& before, const OffsetStep& after) {
    return after.from + after.seconds * USECS_PER_SEC <= bound &&
           bound < after.from + before.seconds * USECS_PER_SEC;
  };
  if (std::ranges::adjacent_find(steps, jumps_back_over_bound) == steps.end()) return kNone;
  const auto [least, most] = std::ranges::minmax(steps, {}, &OffsetStep::seconds);
  return {bound - most.seconds * USECS_PER_SEC, bound - least.seconds * USECS_PER_SEC};
}

IntegerRange codes_out_of_order(Oid type, Datum bound) {
  const IntegerRange times = local_times_out_of_order(DatumGetTimestampTz(bound));
  if (type != DATEOID) return times;
  const auto day_of = [](Timestamp time) {
    return time / USECS_PER_DAY - (time % USECS_PER_DAY < 0 ? 1 : 0);
  };
  return {day_of(times.low - 1) + 1, day_of(times.high)};
}

// The range takes in every code that is out of order, and those are then rechecked.
NodeId compare_local_with_instant(Lowering& lowering, BoundComparison comparison, NodeId code) {
  const bool is_negated = comparison.comparison == Comparison::NotEqual;
  if (is_negated) comparison.comparison = Comparison::Equal;
  const int satisfying = comparison.comparison == Comparison::Equal    ? 0
                         : comparison.comparison < Comparison::Greater ? -1
                                                                       : 1;
  const Oid type = base_type_of(comparison.value);
  CodeOrder order = order_against(type, TIMESTAMPTZOID);
  order.compare = [=, exact = order.compare](int64_t tried, Datum bound) {
    return codes_out_of_order(type, bound).overlaps({tried, tried}) ? satisfying
                                                                    : exact(tried, bound);
  };
  const NodeId inside = compare_by_range(lowering, comparison, code, std::move(order));
  const NodeId doubtful =
      lowering.argument(comparison.bound, kRange, [type](Datum bound, ArgumentWriter& out) {
        const IntegerRange codes = codes_out_of_order(type, bound);
        out.set_words(codes.low, codes.high);
      });
  Graph& graph = lowering.graph();
  const NodeId result =
      graph.both(inside, graph.call("doubt_within", kBoolean, {code, doubtful}, kDoubts));
  return is_negated ? graph.negate(result) : result;
}

NodeId compare_across_types(Lowering& lowering, const Call& call) {
  if (const auto comparison = against_argument(call)) {
    const NodeId code = lowering.lower_as(comparison->value, kInteger);
    const Oid bound_type = base_type_of(comparison->bound);
    if (bound_type == TIMESTAMPTZOID)
      return compare_local_with_instant(lowering, *comparison, code);
    return compare_by_range(lowering, *comparison, code,
                            order_against(base_type_of(comparison->value), bound_type));
  }
  const bool has_zone = base_type_of(call.arguments[0]) == TIMESTAMPTZOID ||
                        base_type_of(call.arguments[1]) == TIMESTAMPTZOID;
  const Oid common = has_zone ? TIMESTAMPTZOID : TIMESTAMPOID;
  const NodeId left = lower_moment(lowering, call.arguments[0], common, kDoubts);
  const NodeId right = lower_moment(lowering, call.arguments[1], common, kDoubts);
  return lowering.graph().compare(call.function.comparison, left, right);
}

}  // namespace

void add_datetime_comparisons(Family& family) {
  family.add_comparisons(compare_integers,
                         {F_DATE_EQ, F_DATE_NE, F_DATE_LT, F_DATE_LE, F_DATE_GT, F_DATE_GE});
  family.add_comparisons(compare_integers,
                         {F_TIME_EQ, F_TIME_NE, F_TIME_LT, F_TIME_LE, F_TIME_GT, F_TIME_GE});
  family.add_comparisons(compare_integers, {F_TIMESTAMP_EQ, F_TIMESTAMP_NE, F_TIMESTAMP_LT,
                                            F_TIMESTAMP_LE, F_TIMESTAMP_GT, F_TIMESTAMP_GE});
  family.add_comparisons(compare_integers, {F_TIMESTAMPTZ_EQ, F_TIMESTAMPTZ_NE, F_TIMESTAMPTZ_LT,
                                            F_TIMESTAMPTZ_LE, F_TIMESTAMPTZ_GT, F_TIMESTAMPTZ_GE});
  family.add_comparisons(compare_across_types,
                         {F_DATE_EQ_TIMESTAMP, F_DATE_NE_TIMESTAMP, F_DATE_LT_TIMESTAMP,
                          F_DATE_LE_TIMESTAMP, F_DATE_GT_TIMESTAMP, F_DATE_GE_TIMESTAMP});
  family.add_comparisons(compare_across_types,
                         {F_DATE_EQ_TIMESTAMPTZ, F_DATE_NE_TIMESTAMPTZ, F_DATE_LT_TIMESTAMPTZ,
                          F_DATE_LE_TIMESTAMPTZ, F_DATE_GT_TIMESTAMPTZ, F_DATE_GE_TIMESTAMPTZ});
  family.add_comparisons(compare_across_types,
                         {F_TIMESTAMP_EQ_DATE, F_TIMESTAMP_NE_DATE, F_TIMESTAMP_LT_DATE,
                          F_TIMESTAMP_LE_DATE, F_TIMESTAMP_GT_DATE, F_TIMESTAMP_GE_DATE});
  family.add_comparisons(
      compare_across_types,
      {F_TIMESTAMP_EQ_TIMESTAMPTZ, F_TIMESTAMP_NE_TIMESTAMPTZ, F_TIMESTAMP_LT_TIMESTAMPTZ,
       F_TIMESTAMP_LE_TIMESTAMPTZ, F_TIMESTAMP_GT_TIMESTAMPTZ, F_TIMESTAMP_GE_TIMESTAMPTZ});
  family.add_comparisons(compare_across_types,
                         {F_TIMESTAMPTZ_EQ_DATE, F_TIMESTAMPTZ_NE_DATE, F_TIMESTAMPTZ_LT_DATE,
                          F_TIMESTAMPTZ_LE_DATE, F_TIMESTAMPTZ_GT_DATE, F_TIMESTAMPTZ_GE_DATE});
  family.add_comparisons(
      compare_across_types,
      {F_TIMESTAMPTZ_EQ_TIMESTAMP, F_TIMESTAMPTZ_NE_TIMESTAMP, F_TIMESTAMPTZ_LT_TIMESTAMP,
       F_TIMESTAMPTZ_LE_TIMESTAMP, F_TIMESTAMPTZ_GT_TIMESTAMP, F_TIMESTAMPTZ_GE_TIMESTAMP});
}

}  // namespace offload
