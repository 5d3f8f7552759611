// Sums, averages, variances and regressions of floats. The device sums values and their products
// exactly, and each group is read as a FloatState.
#pragma once

#include "lowering/float_state.h"
#include "lowering/grouping.h"

namespace offload {

// The position among the sums of the first limb of the values' sum. The others follow it.
size_t float_sum_limbs(SinkBuilder& sink, NodeId x);

// For any kind but a regression.
OutputReader lower_float_aggregate(SinkBuilder& sink, NodeId x, FloatAggregate kind);

// Of rows in which both are null, or neither.
OutputReader lower_regression(SinkBuilder& sink, NodeId x, NodeId y);

}  // namespace offload
