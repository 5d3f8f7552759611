#pragma once

#include "lowering/grouping.h"

namespace offload {

// Adds the aggregate's accumulators to the sink, or throws Declined. The reader gives its partial
// state.
OutputReader lower_aggregate(Lowering& lowering, SinkBuilder& sink, const Aggref* aggregate);

// Whether its result depends on the order in which rows are added.
bool is_float_sum(const Aggref* aggregate);

}  // namespace offload
