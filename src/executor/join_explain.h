#pragma once

#include <deque>

#include "executor/explain.h"
#include "executor/inner_side.h"

namespace offload {

// `child` is the top hash join.
void explain_joins(const std::deque<InnerSide>& sides, PlanState* child, List* ancestors,
                   ExplainState* output);

}  // namespace offload
