#pragma once

#include "postgres/nodes.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// PostgreSQL takes an expression to have as many values as its columns. This bounds one that makes
// buckets, such as date_trunc, by how many of them fit in its column's range. Others have no bound.
double most_values_of(PlannerInfo* root, Node* key);

}  // namespace offload
