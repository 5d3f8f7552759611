#pragma once

#include <vector>

#include "pg/sources/page_reader.h"
#include "pg/sources/segments.h"
#include "protocol/residency_messages.h"

namespace offload {

// The map's view of `count` segments, `stride` apart. The scan's snapshot must have been taken.
std::vector<SegmentRun> read_visibility_map(const HeapScan& scan, SegmentNumber first,
                                            SegmentNumber count, uint32_t stride = 1);

}  // namespace offload
