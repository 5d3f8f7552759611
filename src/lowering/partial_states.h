// Aggregates' transition states, as a parallel worker would hand them to the final step.
#pragma once

#include <cstdint>
#include <optional>

#include "postgres/base.h"

namespace offload {

using Wide = __int128;

// mantissa / 10^scale, displayed with that many places.
struct Scaled {
  Wide mantissa;
  int scale;
};

Datum numeric_datum(Scaled number);

// Of avg(smallint) and avg(integer).
Datum count_and_sum_array(int64_t count, int64_t sum);

// Of avg(real) and avg(double precision). Its sum of squares is 0, so variance cannot use it.
Datum float_average_array(int64_t count, double sum);

// PostgreSQL has two serialised states: one where sums fit 128 bits, and one for numeric.
enum class StateKind : bool { Integer, Numeric };
Datum serialised_state(StateKind kind, int64_t count, Scaled sum,
                       std::optional<Scaled> sum_of_squares);

}  // namespace offload
