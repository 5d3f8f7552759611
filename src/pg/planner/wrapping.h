#pragma once

#include "pg/planner/subtree_search.h"

namespace offload {

// Puts a node of ours above each subtree of the finished plan that a device may run.
SearchResult offload_subtrees(PlannedStmt* statement, Planning& planning, ParamListInfo parameters);

}  // namespace offload
