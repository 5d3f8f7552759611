// PostgreSQL's aggregates of floats, whose results depend on the order of the rows, and their exact
// twins, which have the same names in schema offload.
#pragma once

#include <optional>

#include "pg/lower/float_state.h"

namespace offload {

// Returns the kind of aggregate that either twin is, and nothing for any other function.
std::optional<FloatAggregate> float_aggregate_of(Oid function);

bool is_stock_float_aggregate(Oid function);

// Returns InvalidOid if the extension's version in this database has no twin, or if not everybody
// may call PostgreSQL's aggregate.
Oid exact_twin_of(Oid stock);
// Returns PostgreSQL's own aggregate, given that or its twin.
Oid stock_twin_of(Oid function);

}  // namespace offload
