#pragma once

#include "pg/lower/plan/builders.h"

namespace offload {

// Gives the step a condition on the threshold, and its sink the rows' ranks. It uses as many
// leading keys as it can, or throws Declined if that is none. It leaves the count to the caller.
TopOrder lower_ranking(StepBuilder& step, const std::vector<SortKey>& keys);

}  // namespace offload
