#pragma once

#include "pg/lower/plan/builders.h"

namespace offload {

// Returns the first key's sort key, if it needs one and that pays for so many rows, or else null.
Expr* sort_key_for_ranking(const std::vector<SortKey>& keys, double rows, Estimator& estimator);

// Gives the step a condition on the threshold, and its sink the rows' ranks. It uses as many
// leading keys as it can, or throws Declined if that is none. It leaves the count to the caller.
TopOrder lower_ranking(StepBuilder& step, const std::vector<SortKey>& keys, Expr* sort_key);

// Ends the sink's rows with words that sort as the keys do, or nearly. It uses as many leading keys
// as it can, or throws Declined if that is none. It returns the number of words.
uint32_t lower_sorting(StepBuilder& step, const std::vector<SortKey>& keys);

}  // namespace offload
