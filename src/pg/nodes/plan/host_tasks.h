#pragma once

#include "pg/nodes/plan/result_store.h"

namespace offload {

// Does a HostOperator's work on its input's rows, and passes on each row that it makes.
// Throws Fallback if the work fails for some value.
void run_host_task(RunContext& run, const HostOperator& host, const LoweredResult& input,
                   ResultStore& rows,
                   const std::function<void(std::span<const NullableDatum>)>& emit);

}  // namespace offload
