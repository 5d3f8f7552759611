#include "heap/visibility_map.h"

#include <array>
#include <cstring>

#include "postgres/border.h"

extern "C" {
#include <access/visibilitymap.h>
}

namespace offload {
namespace {

static_assert(kSegmentBlocks <= PageSet::kCapacity, "blocks larger than 8 kB are not supported");
static_assert(std::endian::native == std::endian::little);

struct MapPage {
  XLogRecPtr lsn;
  // Two bits for each heap page, and room to read a word past the last.
  std::array<unsigned char, kBlocksPerMapPage / 4 + 4 * sizeof(uint64_t)> bits;
};

// Bits and LSN are copied under one lock, because a bit is set before the LSN moves.
void copy_map_page(Relation relation, BlockNumber heap_block, MapPage& copy) {
  copy = {};
  Buffer buffer = InvalidBuffer;
  visibilitymap_get_status(relation, heap_block, &buffer);
  if (buffer == InvalidBuffer) return;
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  copy.lsn = PageGetLSN(BufferGetPage(buffer));
  // Bits that were set without WAL can change again without the LSN showing it.
  if (copy.lsn != InvalidXLogRecPtr) {
    std::memcpy(copy.bits.data(), PageGetContents(BufferGetPage(buffer)), kBlocksPerMapPage / 4);
  }
  UnlockReleaseBuffer(buffer);
}

// The all-visible bits of 32 heap pages from the map page's `first`.
uint64_t all_visible_bits(const MapPage& page, uint32_t first) {
  unsigned __int128 pairs = 0;
  std::memcpy(&pairs, &page.bits[first / 4], sizeof pairs);
  uint64_t bits = static_cast<uint64_t>(pairs >> first % 4 * 2) & 0x5555555555555555;
  if (bits == 0x5555555555555555) return UINT32_MAX;
  bits = (bits | bits >> 1) & 0x3333333333333333;
  bits = (bits | bits >> 2) & 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits >> 4) & 0x00ff00ff00ff00ff;
  bits = (bits | bits >> 8) & 0x0000ffff0000ffff;
  return (bits | bits >> 16) & UINT32_MAX;
}

}  // namespace

std::vector<SegmentState> read_visibility_map(const HeapScan& scan, SegmentNumber first,
                                              SegmentNumber count, uint32_t stride) {
  std::vector<SegmentState> states;
  states.reserve(count);
  MapPage page{};
  for (SegmentNumber segment = first; states.size() < count; segment += stride) {
    const BlockNumber first_block = segment * kSegmentBlocks;
    const uint32_t start = first_block % kBlocksPerMapPage;
    if (segment == first || segment % kSegmentsPerMapPage < stride)
      pg::call(copy_map_page, scan.relation, first_block, page);
    PageSet visible;
    for (uint32_t word = 0; 64 * word < kSegmentBlocks; ++word) {
      visible.words[word] = all_visible_bits(page, start + 64 * word) |
                            all_visible_bits(page, start + 64 * word + 32) << 32;
    }
    states.push_back({first_block, page.lsn, visible & segment_pages(segment, scan.blocks)});
  }
  return states;
}

}  // namespace offload
