#pragma once

#include "pg/nodes/scan_context.h"

namespace offload {

// Returns, for each segment, the position of its device among the scan's: the one that has most of
// it, or else one that has room, in proportion to their speeds.
std::vector<uint8_t> assign_segments(const ScanPlan& plan, const HeapScan& heap,
                                     const std::vector<ColumnSource>& columns);

}  // namespace offload
