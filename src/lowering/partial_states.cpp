#include "lowering/partial_states.h"

#include <array>
#include <vector>

#include "postgres/border.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <libpq/pqformat.h>
#include <utils/array.h>
#include <utils/fmgroids.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

constexpr int kDigitPlaces = 4;
constexpr int kDigitBase = 10000;
constexpr int kNegativeSign = 0x4000;

// As numeric.c's numericvar_serialize, whose digits are aligned to the decimal point.
void send_number(StringInfo out, const Int256& mantissa, int scale) {
  constexpr std::array kPowers{1, 10, 100, 1000, 10000};
  const int partial_places = scale % kDigitPlaces;
  std::array<int16_t, 21> digits{};  // least significant first
  int count = 0;
  Int256 rest = mantissa.is_negative() ? -mantissa : mantissa;
  if (partial_places != 0 && !rest.is_zero())
    digits[count++] = rest.divide(kPowers[partial_places]) * kPowers[kDigitPlaces - partial_places];
  while (!rest.is_zero()) digits[count++] = rest.divide(kDigitBase);

  const int fraction_digits = (scale + kDigitPlaces - 1) / kDigitPlaces;
  pq_sendint32(out, count);
  pq_sendint32(out, count == 0 ? 0 : count - fraction_digits - 1);
  pq_sendint32(out, mantissa.is_negative() ? kNegativeSign : 0);
  pq_sendint32(out, scale);
  while (count > 0) pq_sendint16(out, digits[--count]);
}

Datum array_of(Oid type, std::vector<Datum> elements) {
  return PointerGetDatum(pg::call(construct_array, elements.data(), elements.size(), type, 8,
                                  FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

}  // namespace

Datum numeric_datum(Scaled number) {
  const std::string text = format_text("{}e-{}", number.mantissa, number.scale);
  return pg::call_sql(F_NUMERIC_IN, InvalidOid, CStringGetDatum(text.c_str()),
                      ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

Datum count_and_sum_array(int64_t count, int64_t sum) {
  return array_of(INT8OID, {Int64GetDatum(count), Int64GetDatum(sum)});
}

Datum float_array(int64_t count, std::initializer_list<double> sums) {
  std::vector<Datum> elements;
  elements.reserve(1 + sums.size());
  elements.push_back(Float8GetDatum(count));
  for (const double sum : sums) elements.push_back(Float8GetDatum(sum));
  return array_of(FLOAT8OID, std::move(elements));
}

Datum interval_datum(IntervalParts parts) {
  return pg::call([&] {
    auto* interval = static_cast<Interval*>(palloc(sizeof(Interval)));
    *interval = {.time = static_cast<int64>(parts.microseconds),
                 .day = static_cast<int32>(parts.days),
                 .month = static_cast<int32>(parts.months)};
    if (interval->time != parts.microseconds || interval->day != parts.days ||
        interval->month != parts.months) {
      ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE), errmsg("interval out of range"));
    }
    return IntervalPGetDatum(interval);
  });
}

Datum interval_average_state(int64_t count, Datum sum) {
  if (PG_VERSION_NUM < 170000) {
    std::array elements{sum, interval_datum({0, 0, count})};
    return PointerGetDatum(pg::call(construct_array, elements.data(), elements.size(), INTERVALOID,
                                    sizeof(Interval), false, TYPALIGN_DOUBLE));
  }
  return pg::call([&] {
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendint64(&out, count);
    pq_sendint64(&out, DatumGetIntervalP(sum)->time);
    pq_sendint32(&out, DatumGetIntervalP(sum)->day);
    pq_sendint32(&out, DatumGetIntervalP(sum)->month);
    // The counts of the infinities, which are rechecks.
    pq_sendint64(&out, 0);
    pq_sendint64(&out, 0);
    return PointerGetDatum(pq_endtypsend(&out));
  });
}

Datum serialised_state(StateKind kind, int64_t count, Scaled sum,
                       const std::optional<Int256>& sum_of_squares) {
  return pg::call([&] {
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendint64(&out, count);
    send_number(&out, Int256(sum.mantissa), sum.scale);
    if (sum_of_squares) send_number(&out, *sum_of_squares, 2 * sum.scale);
    if (kind == StateKind::Numeric) {
      // The largest scale and its rows, then the counts of NaN and the infinities.
      pq_sendint32(&out, sum.scale);
      for (const int64_t rows : {count, int64_t{0}, int64_t{0}, int64_t{0}})
        pq_sendint64(&out, rows);
    }
    return PointerGetDatum(pq_endtypsend(&out));
  });
}

}  // namespace offload
