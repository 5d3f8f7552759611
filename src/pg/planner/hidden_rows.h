// What hides rows from a query. Whether a hidden row meets the query's own conditions must decide
// nothing that can be seen, such as which pages are fetched or skipped.
#pragma once

#include <vector>

#include "pg/compat/nodes.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// The conditions of the table's row-security policies, and of the security-barrier views through
// which it is updated, for each security level from the lowest.
//
// A clause's own level does not tell: one that the planner derives from a policy's equality and a
// user's has the policy's level.
std::vector<std::vector<Expr*>> security_conditions(PlannerInfo* root, const RelOptInfo* table);

// Returns whether this query is part of a security-barrier view into which the planner may have
// pushed a caller's condition. That can then no longer be told from the view's own.
bool mixes_barrier_with_caller(const PlannerInfo* root);

}  // namespace offload
