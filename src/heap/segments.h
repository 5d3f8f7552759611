#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "postgres/base.h"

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

inline std::vector<BlockNumber> segment_blocks(SegmentNumber segment, BlockNumber table_blocks) {
  const BlockNumber first = segment * kSegmentBlocks;
  std::vector<BlockNumber> blocks(std::min(kSegmentBlocks, table_blocks - first));
  std::iota(blocks.begin(), blocks.end(), first);
  return blocks;
}

}  // namespace offload
