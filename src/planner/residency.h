#pragma once

#include "executor/resident_window.h"
#include "executor/scan_plan.h"
#include "heap/column_reader.h"

namespace offload {

// Sets the plan's may_use_cache, and asks its devices what they have of these columns.
ResidentPages plan_cache_use(Oid table, const std::vector<ColumnSource>& columns, ScanPlan& plan);

}  // namespace offload
