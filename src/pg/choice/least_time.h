#pragma once

#include "pg/compat/nodes.h"

namespace offload {

// A low guess of a stock plan's time, for one whose cost may be far too high. It counts only the
// tables that are read whole, and the index lookups that their rows lead to, if the planner knew
// the values that decide how many those are.
double least_nanoseconds(const PlannedStmt* statement, bool is_cursor, bool knows_values);

}  // namespace offload
