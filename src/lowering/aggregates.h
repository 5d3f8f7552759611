#pragma once

#include "lowering/grouping.h"

namespace offload {

// Adds the aggregate's accumulators to the sink, or throws Declined. The reader gives its partial
// state, which PostgreSQL may also use for others among `outputs`.
OutputReader lower_aggregate(Lowering& lowering, SinkBuilder& sink, const GroupOutput& output,
                             std::span<const GroupOutput> outputs);

// Its first argument, or null where the FILTER clause does not hold.
NodeId filtered_input(Lowering& lowering, const Aggref* aggregate);

// Whether PostgreSQL's result depends on the order in which rows are added: a sum, average,
// variance or regression of floats.
bool is_float_sum(const Aggref* aggregate);

}  // namespace offload
