// What generated code charges to a task's budget; see kernels/core/budget.cl. The figures need only
// be of the right order, since they bound a launch and do not time it.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace offload {

// Finding a row's match in a join, or its place in a sink, is likely to miss the cache.
inline constexpr int kLookupWork = 16;

// Returns the texts whose bytes the node may loop over. Each byte is charged as the call is made.
std::vector<NodeId> looped_inputs(const Graph& graph, NodeId id);

// Returns the work for one row, apart from those bytes. It does not look under `leaves`.
int row_work(const Graph& graph, const std::vector<NodeId>& roots,
             const std::vector<NodeId>& leaves);

// Returns whether any node can take much longer than plain arithmetic does.
bool has_costly_calls(const Graph& graph);

}  // namespace offload
