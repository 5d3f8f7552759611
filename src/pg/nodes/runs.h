// A cursor's query is run once for each FETCH, and settings can change in between.
#pragma once

#include <cstdint>

namespace offload {

// Tells the innermost run of a query from all others in this process.
inline uint64_t current_run = 0;

void install_run_hook();

}  // namespace offload
