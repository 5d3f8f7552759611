// OffloadJoin as PostgreSQL's executor sees it.
//
// Under it are PostgreSQL's own hash joins, one on top of the other, and under those the scans of
// the outer side. The scans' kernel probes a table for each join, and the hash joins get only the
// rows that are left: rechecks, and all rows while there is no device. EXPLAIN shows the node with
// the outer side and the inner sides as its children.
#pragma once

#include "executor/upper_node.h"
#include "lowering/joined_table.h"

namespace offload {

inline constexpr const char* kJoinNodeName = "OffloadJoin";
extern const CustomScanMethods kJoinPlanMethods;

// In the terms of the scan to which the route leads, through that join.
JoinClauses join_clauses(const HashJoin* join, const Route& route);

// Has the processes of a parallel plan divide the scans that fill the join's tables.
void share_inner_sides(CustomScan* join);

}  // namespace offload
