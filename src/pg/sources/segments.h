#pragma once

#include <algorithm>

#include "columns/page_set.h"
#include "pg/compat/base.h"

extern "C" {
#include <storage/block.h>
#include <storage/bufpage.h>
}

namespace offload {

// A table is scanned in segments: 1021 blocks of 8 kB, so that 32 of them make up exactly the
// range of one visibility-map page.
inline constexpr BlockNumber kSegmentsPerMapPage = 32;
inline constexpr BlockNumber kBlocksPerMapPage = (BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * 4;
inline constexpr BlockNumber kSegmentBlocks = kBlocksPerMapPage / kSegmentsPerMapPage;

using SegmentNumber = uint32_t;

constexpr SegmentNumber segment_count(BlockNumber table_blocks) {
  return (uint64_t{table_blocks} + kSegmentBlocks - 1) / kSegmentBlocks;
}

inline PageSet segment_pages(SegmentNumber segment, BlockNumber table_blocks) {
  return PageSet::first(std::min(kSegmentBlocks, table_blocks - segment * kSegmentBlocks));
}

}  // namespace offload
