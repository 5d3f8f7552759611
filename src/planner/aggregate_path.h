#pragma once

namespace offload {

// Lets the planner consider an OffloadAgg for aggregates, GROUP BY and DISTINCT over one table.
void install_aggregate_hook();

}  // namespace offload
