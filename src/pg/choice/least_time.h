#pragma once

#include "pg/compat/nodes.h"

namespace offload {

// A low guess of a stock plan's time, for one whose cost may be far too high.
struct LeastTime {
  double scans_ns = 0;  // for the tables that it surely reads whole
  // For the index lookups that their rows are expected to lead to.
  double lookups_ns = 0;
};

LeastTime least_time_of(const PlannedStmt* statement, bool is_cursor);

}  // namespace offload
