#pragma once

#include "lowering/grouping.h"

namespace offload {

// Adds the aggregate's accumulators to the sink, or throws Declined. The reader gives its partial
// state.
OutputReader lower_aggregate(Lowering& lowering, SinkBuilder& sink, const GroupOutput& output);

// Its first argument, or null where the FILTER clause does not hold.
NodeId filtered_input(Lowering& lowering, const Aggref* aggregate);

}  // namespace offload
