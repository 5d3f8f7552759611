// Variances and regressions of floats. The device sums values and their products exactly, so
// nothing cancels, and each part of the state is rounded only when the group is read.
#pragma once

#include "lowering/grouping.h"

namespace offload {

OutputReader lower_float_variance(SinkBuilder& sink, NodeId x);

// Of rows in which both are null, or neither.
OutputReader lower_regression(SinkBuilder& sink, NodeId x, NodeId y);

}  // namespace offload
