// Aggregates' transition states, as a parallel worker would hand them to the final step.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "lowering/int256.h"
#include "postgres/base.h"

namespace offload {

// mantissa / 10^scale, displayed with that many places.
struct Scaled {
  Wide mantissa;
  int scale;
};

Datum numeric_datum(Scaled number);

// Of avg(smallint) and avg(integer).
Datum count_and_sum_array(int64_t count, int64_t sum);

// Of the averages, variances and regressions of floats.
Datum float_array(int64_t count, std::initializer_list<double> sums);

struct IntervalParts {
  Wide months;
  Wide days;
  Wide microseconds;
};

// Raises PostgreSQL's error if a part is out of range.
Datum interval_datum(IntervalParts parts);

// Of avg(interval), and from PostgreSQL 17 on of sum(interval) too.
Datum interval_average_state(int64_t count, Datum sum);

// PostgreSQL has two serialised states: one where sums fit 128 bits, and one for numeric.
enum class StateKind : bool { Integer, Numeric };
Datum serialised_state(StateKind kind, int64_t count, Scaled sum,
                       const std::optional<Int256>& sum_of_squares);

}  // namespace offload
