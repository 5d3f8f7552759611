#pragma once

#include "postgres/base.h"

extern "C" {
#include <nodes/plannodes.h>
}

namespace offload {

// Has the server build a plan's kernels, and returns whether it has them all. May throw
// DeviceError.
//
// It reads the plan and nothing else. Starting the executor would check privileges, prune
// partitions with users' functions, and need what only the statement's caller has.
bool prebuild_kernels(const PlannedStmt* plan);

}  // namespace offload
