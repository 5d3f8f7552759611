#pragma once

#include "postgres/base.h"

extern "C" {
#include <nodes/params.h>
#include <nodes/plannodes.h>
}

namespace offload {

// Has the server build a plan's kernels, and returns whether it has them all. It starts the plan as
// EXPLAIN does, and reads no row. May throw DeviceError.
bool prebuild_kernels(PlannedStmt* plan, const char* text, ParamListInfo parameters);

}  // namespace offload
