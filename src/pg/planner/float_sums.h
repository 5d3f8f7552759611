// A device's sum of floats is exact, and so can differ from PostgreSQL's in its last digits. A
// query may compare two sums of the same rows, so a statement has only one kind.
#pragma once

#include "pg/compat/nodes.h"

extern "C" {
#include <nodes/plannodes.h>
}

namespace offload {

// Throws Declined unless a device may compute that aggregate of floats.
void check_float_sum(const Aggref* aggregate);

// Returns the nodes of the statement that compute PostgreSQL's own aggregates of floats.
std::vector<::Plan*> nodes_with_float_sums(PlannedStmt* statement);

// Replaces each of PostgreSQL's own aggregates of floats by its exact twin. Returns false, and
// changes nothing, if one must stay.
bool use_exact_float_sums(PlannedStmt* statement);

}  // namespace offload
