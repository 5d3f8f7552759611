// A node that returns the rows of an Agg unchanged. PostgreSQL connects plan nodes by comparing
// expressions, so this lets a column pass for an expression that was computed in another way.
#pragma once

#include "postgres/nodes.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace offload {

inline constexpr const char* kRelabelNodeName = "OffloadRelabel";

// An Agg that takes partial states and gives partial states. It must be right under a relabelling.
inline constexpr auto kMergePartials =
    static_cast<AggSplit>(AGGSPLIT_INITIAL_SERIAL | AGGSPLIT_FINAL_DESERIAL);

extern const CustomScanMethods kRelabelPlanMethods;

}  // namespace offload
