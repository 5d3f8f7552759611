#pragma once

#include "pg/planner/planning.h"

namespace offload {

// Puts a node of ours above each subtree of the finished plan that a device may run.
void wrap_subtrees(PlannedStmt* statement, Planning& planning, ParamListInfo parameters);

}  // namespace offload
