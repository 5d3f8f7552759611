// Lowers ORDER BY, so that a kernel can tell which rows or groups may be among the first N.
#pragma once

#include <vector>

#include "pg/lower/grouping.h"
#include "ir/top_order.h"

namespace offload {

struct SortKey {
  Expr* expression;  // null if the device cannot evaluate it
  bool descending;
  bool nulls_first;
};

// These use as many leading keys as they can, or throw Declined if that is none. They leave the
// count to the caller.

// Adds a condition on the threshold, and a sink for the rows that pass.
TopOrder lower_ranking(Lowering& lowering, const std::vector<SortKey>& keys);

// For a pipeline that has the sink for `outputs`. A key's expression is one of theirs.
TopOrder measure_groups(Lowering& lowering, const std::vector<GroupOutput>& outputs,
                        const std::vector<SortKey>& keys);

}  // namespace offload
