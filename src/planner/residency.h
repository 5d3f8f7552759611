#pragma once

#include "executor/resident_window.h"
#include "executor/scan_plan.h"
#include "heap/column_reader.h"

namespace offload {

// Asks the devices what they have of these columns.
ResidentPages estimate_residency(Oid table, const std::vector<ColumnSource>& columns,
                                 const std::vector<PlannedDevice>& devices);

}  // namespace offload
