#pragma once

#include "pg/compat/nodes.h"

namespace offload {

// A low guess of a stock plan's time, for one whose cost may be far too high.
struct LeastTime {
  double scans_ns = 0;  // the time for the tables that the plan surely reads whole
  // The time for the index lookups that the rows of those tables are expected to lead to.
  double lookups_ns = 0;
};

LeastTime least_time_of(const PlannedStmt* statement, bool is_cursor);

}  // namespace offload
