// OffloadTopN as PostgreSQL's executor sees it.
//
// It stands under a Sort and a Limit, and passes its child's rows on. Its work is to have the
// kernels below leave out the rows or groups that cannot be among the first.
#pragma once

#include "executor/upper_node.h"
#include "lowering/ranking.h"

namespace offload {

inline constexpr const char* kTopNodeName = "OffloadTopN";
extern const CustomScanMethods kTopPlanMethods;

struct SortColumn {
  int column;  // of the child, from 0; negative if the device cannot follow its order
  bool descending;
  bool nulls_first;
};

// The node's private data. Its expressions are LIMIT, and OFFSET if there is one.
List* top_private_data(const std::vector<SortColumn>& columns, bool with_ties);

// For a node that ranks rows and not groups, in the terms of the scan to which the route leads.
std::vector<SortKey> row_sort_keys(const CustomScan* node, const Route& route);

}  // namespace offload
