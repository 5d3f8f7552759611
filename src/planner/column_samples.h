// The values of a column that ANALYZE kept: the most common ones and the histogram's bounds.
#pragma once

#include <vector>

#include "postgres/nodes.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct Sample {
  double measure;
  double share;  // of the table's rows that it stands for
};

// `measure` may raise PostgreSQL's errors. There are none for a user who may not see every row.
std::vector<Sample> samples_of(PlannerInfo* root, Node* column,
                               double (*measure)(Datum value, Oid type));

}  // namespace offload
