#include "lowering/partial_states.h"

#include <array>

#include "postgres/border.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <libpq/pqformat.h>
#include <utils/array.h>
#include <utils/fmgroids.h>
}

namespace offload {
namespace {

constexpr int kDigitPlaces = 4;
constexpr int kDigitBase = 10000;
constexpr int kNegativeSign = 0x4000;

// As numeric.c's numericvar_serialize, whose digits are aligned to the decimal point.
void send_number(StringInfo out, Scaled number) {
  constexpr std::array kPowers{1, 10, 100, 1000, 10000};
  const int partial_places = number.scale % kDigitPlaces;
  std::array<int16_t, 12> digits{};  // least significant first
  int count = 0;
  unsigned __int128 rest = number.mantissa < 0 ? -number.mantissa : number.mantissa;
  if (partial_places != 0 && rest != 0) {
    digits[count++] = rest % kPowers[partial_places] * kPowers[kDigitPlaces - partial_places];
    rest /= kPowers[partial_places];
  }
  for (; rest > UINT64_MAX; rest /= kDigitBase) digits[count++] = rest % kDigitBase;
  for (uint64_t narrow = rest; narrow != 0; narrow /= kDigitBase)
    digits[count++] = narrow % kDigitBase;

  const int fraction_digits = (number.scale + kDigitPlaces - 1) / kDigitPlaces;
  pq_sendint32(out, count);
  pq_sendint32(out, count == 0 ? 0 : count - fraction_digits - 1);
  pq_sendint32(out, number.mantissa < 0 ? kNegativeSign : 0);
  pq_sendint32(out, number.scale);
  while (count > 0) pq_sendint16(out, digits[--count]);
}

template <size_t Count>
Datum array_of(Oid type, std::array<Datum, Count> elements) {
  return PointerGetDatum(
      pg::call(construct_array, elements.data(), Count, type, 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

}  // namespace

Datum numeric_datum(Scaled number) {
  const std::string text = format_text("{}e-{}", number.mantissa, number.scale);
  return pg::call_sql(F_NUMERIC_IN, InvalidOid, CStringGetDatum(text.c_str()),
                      ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

Datum count_and_sum_array(int64_t count, int64_t sum) {
  return array_of(INT8OID, std::array{Int64GetDatum(count), Int64GetDatum(sum)});
}

Datum float_average_array(int64_t count, double sum) {
  return array_of(FLOAT8OID,
                  std::array{Float8GetDatum(count), Float8GetDatum(sum), Float8GetDatum(0)});
}

Datum serialised_state(StateKind kind, int64_t count, Scaled sum,
                       std::optional<Scaled> sum_of_squares) {
  return pg::call([&] {
    StringInfoData out;
    pq_begintypsend(&out);
    pq_sendint64(&out, count);
    send_number(&out, sum);
    if (sum_of_squares) send_number(&out, *sum_of_squares);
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
