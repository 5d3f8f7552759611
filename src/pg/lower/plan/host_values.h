// Datums from the words of a device, and the arithmetic that the host finishes aggregates with.
#pragma once

#include <span>

#include "pg/compat/nodes.h"
#include "pg/lower/exact_number.h"
#include "pg/sources/numeric_format.h"

namespace offload {

inline constexpr NullableDatum kNullDatum{0, true};

// The limbs count units of 2^32, from the lowest. `stored_scale` is that of their sum, which is a
// whole number at `scale`.
Datum numeric_of_limbs(std::span<const int64_t> limbs, int stored_scale, int scale);
Datum numeric_of_integer(int64_t value);

// Raises PostgreSQL's error if a part is out of range.
Datum interval_datum(Wide months, Wide days, Wide microseconds);
Datum uuid_datum(int64_t high, int64_t low);
std::array<int64_t, 2> words_of_uuid(Datum value);
Datum text_datum(std::string_view bytes);

// Returns the integer in a Datum of that type, which is an integer, a date, a time or an enum.
int64_t integer_of(Datum value, Oid type);
double double_of(Datum value, Oid type);
Datum float_datum(double value, Oid type);

// The functions below do the same as their namesakes in the kernel library.
int64_t flip_negative(int64_t bits);
int64_t float_rank(double value);
uint64_t mix_key(uint64_t hash, uint64_t word);

}  // namespace offload
