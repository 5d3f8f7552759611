#pragma once

#include "postgres/nodes.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// So few cost next to nothing either way.
inline constexpr double kFewGroups = 1000;

struct GroupEstimate {
  double groups = 1;
  double scattered_share = 1;  // see KeySample
};

// PostgreSQL's estimate, corrected where it is known to be far off.
GroupEstimate estimate_groups(PlannerInfo* root, const RelOptInfo* input, List* keys);

// How many of these equally likely combinations turn up among the rows.
double combinations_among(double combinations, double rows);

}  // namespace offload
