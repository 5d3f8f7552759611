#pragma once

#include "postgres/nodes.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// PostgreSQL takes an expression to have as many values as its columns. This also bounds a key that
// makes buckets, such as date_trunc, by how many of them fit in its column's range.
double estimate_groups(PlannerInfo* root, const RelOptInfo* input, List* keys);

}  // namespace offload
