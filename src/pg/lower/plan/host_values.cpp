#include "pg/lower/plan/host_values.h"

#include <bit>
#include <cmath>

extern "C" {
#include <catalog/pg_type_d.h>
#include <port/pg_bswap.h>
#include <utils/builtins.h>
#include <utils/numeric.h>
#include <utils/timestamp.h>
#include <utils/uuid.h>
}

namespace offload {

Datum numeric_of_integer(int64_t value) {
  return PointerGetDatum(pg::call(int64_to_numeric, value));
}

Datum numeric_of_limbs(std::span<const int64_t> limbs, int stored_scale, int scale) {
  if (limbs.size() <= 2) {
    Wide total =
        limbs.size() == 1 ? limbs[0] : (Wide{limbs[1]} << ExactNumber::kLimbBits) + limbs[0];
    for (int zeros = stored_scale - scale; zeros > 0; --zeros) total /= 10;
    return numeric_datum(total, scale);
  }
  const Datum base = numeric_of_integer(int64_t{1} << ExactNumber::kLimbBits);
  const Datum unit = numeric_datum(1, stored_scale);
  return pg::call([&] {
    Datum total = NumericGetDatum(int64_to_numeric(0));
    for (size_t index = limbs.size(); index-- > 0;) {
      total = DirectFunctionCall2(numeric_add, DirectFunctionCall2(numeric_mul, total, base),
                                  NumericGetDatum(int64_to_numeric(limbs[index])));
    }
    return DirectFunctionCall2(numeric_round, DirectFunctionCall2(numeric_mul, total, unit),
                               Int32GetDatum(scale));
  });
}

Datum interval_datum(Wide months, Wide days, Wide microseconds) {
  return pg::call([&] {
    auto* interval = static_cast<Interval*>(palloc(sizeof(Interval)));
    *interval = {.time = static_cast<int64>(microseconds),
                 .day = static_cast<int32>(days),
                 .month = static_cast<int32>(months)};
    if (interval->time != microseconds || interval->day != days || interval->month != months)
      ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE), errmsg("interval out of range"));
    return IntervalPGetDatum(interval);
  });
}

Datum uuid_datum(int64_t high, int64_t low) {
  const uint64_t halves[] = {pg_hton64(high), pg_hton64(low)};
  return PointerGetDatum(std::memcpy(pg::call(palloc, UUID_LEN), halves, UUID_LEN));
}

std::array<int64_t, 2> words_of_uuid(Datum value) {
  std::array<int64_t, 2> halves{};
  std::memcpy(halves.data(), DatumGetPointer(value), UUID_LEN);
  for (int64_t& half : halves) half = pg_ntoh64(half);
  return halves;
}

Datum text_datum(std::string_view bytes) {
  return PointerGetDatum(pg::call(cstring_to_text_with_len, bytes.data(), bytes.size()));
}

int64_t integer_of(Datum value, Oid type) {
  switch (type) {
    case BOOLOID: return DatumGetBool(value) ? 1 : 0;
    case INT2OID: return DatumGetInt16(value);
    case INT4OID:
    case DATEOID:
    case ANYENUMOID: return DatumGetInt32(value);
    default: return DatumGetInt64(value);
  }
}

double double_of(Datum value, Oid type) {
  return type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

Datum float_datum(double value, Oid type) {
  return type == FLOAT4OID ? Float4GetDatum(static_cast<float>(value)) : Float8GetDatum(value);
}

int64_t flip_negative(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

int64_t float_rank(double value) {
  if (std::isnan(value)) return INT64_MAX;
  return value == 0 ? 0 : flip_negative(std::bit_cast<int64_t>(value));
}

uint64_t mix_key(uint64_t hash, uint64_t word) {
  const uint64_t product = (hash ^ word) * 0x9E3779B97F4A7C15;
  return product ^ product >> 32;
}

}  // namespace offload
