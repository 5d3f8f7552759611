// A function on text is a loop that takes a compiler up to half a second each time it is inlined.
// One that a kernel calls often is therefore built once, behind a wrapper that is not inlined.
#pragma once

#include <string>

#include "codegen/source_writer.h"
#include "ir/graph.h"

namespace offload {

void write_shared_functions(const Graph& graph, SourceWriter& out);

// The function that a Call node's code names.
std::string callee(const Graph& graph, NodeId call);

}  // namespace offload
