// A device's sum of floats is exact, and so can differ from PostgreSQL's in its last digits. A
// query may compare two sums of the same rows, so a statement has only one kind.
#pragma once

#include "postgres/nodes.h"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace offload {

// Which aggregates of floats the plan in the making may give to a device.
enum class FloatSums : uint8_t {
  // PostgreSQL's own too. A plan that does so cannot run, and only shows that it would pay.
  OnTrial,
  OnlyExact,
};

// Throws Declined unless a device may compute the aggregate, which may be of any type.
void check_float_sum(const Aggref* aggregate, FloatSums allowed);

// Whether an aggregate or a window function among the expressions is PostgreSQL's own of floats.
bool has_stock_float_sum(const void* expressions);

// Replaces each of those by its exact twin, but for any whose order the query has given.
void use_exact_float_sums(Query* query);

}  // namespace offload
