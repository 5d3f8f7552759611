#include "pg/sources/visibility_map.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "pg/compat/border.h"

extern "C" {
#include <access/visibilitymap.h>
}

namespace offload {
namespace {

static_assert(kSegmentBlocks <= PageSet::kCapacity, "blocks larger than 8 kB are not supported");
static_assert(std::endian::native == std::endian::little);

// The map has two bits for each heap page, of which the lower says that it is all-visible.
constexpr uint64_t kAllVisibleBits = 0x5555555555555555;

// The bytes that hold one segment's bits, and room to read a word past the last.
using SegmentBits = std::array<unsigned char, PageSet::kCapacity / 4 + 2 * sizeof(uint64_t)>;

struct MapPage {
  XLogRecPtr lsn;
  std::array<SegmentBits, kSegmentsPerMapPage> segments;
};

// Copies `count` segments, `stride` apart, that share a map page. Bits and LSN are copied under one
// lock, because a bit is set before the LSN moves.
void copy_map_page(Relation relation, SegmentNumber first, uint32_t count, uint32_t stride,
                   MapPage& copy) {
  copy.lsn = InvalidXLogRecPtr;
  Buffer buffer = InvalidBuffer;
  visibilitymap_get_status(relation, first * kSegmentBlocks, &buffer);
  if (buffer == InvalidBuffer) return;
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  copy.lsn = PageGetLSN(BufferGetPage(buffer));
  for (uint32_t index = 0; index < count; ++index) {
    const uint32_t start = (first % kSegmentsPerMapPage + index * stride) * kSegmentBlocks;
    std::memcpy(copy.segments[index].data(), PageGetContents(BufferGetPage(buffer)) + start / 4,
                (start + kSegmentBlocks + 3) / 4 - start / 4);
  }
  UnlockReleaseBuffer(buffer);
}

// Also looks at the few bits of its neighbours that share a byte with the segment's.
bool is_surely_all_visible(const SegmentBits& bits, uint32_t first) {
  unsigned char common = UCHAR_MAX;
  for (uint32_t at = 0; at < (first + kSegmentBlocks + 3) / 4; ++at) common &= bits[at];
  return (~common & kAllVisibleBits & UCHAR_MAX) == 0;
}

// The all-visible bits of 32 heap pages from `first`.
uint64_t all_visible_bits(const SegmentBits& segment, uint32_t first) {
  unsigned __int128 pairs = 0;
  std::memcpy(&pairs, &segment[first / 4], sizeof pairs);
  uint64_t bits = static_cast<uint64_t>(pairs >> first % 4 * 2) & kAllVisibleBits;
  bits = (bits | bits >> 1) & 0x3333333333333333;
  bits = (bits | bits >> 2) & 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits >> 4) & 0x00ff00ff00ff00ff;
  bits = (bits | bits >> 8) & 0x0000ffff0000ffff;
  return (bits | bits >> 16) & UINT32_MAX;
}

PageSet all_visible_pages(const SegmentBits& bits, SegmentNumber segment, BlockNumber blocks) {
  const uint32_t first = segment * kSegmentBlocks % 4;
  const PageSet existing = segment_pages(segment, blocks);
  if (is_surely_all_visible(bits, first)) return existing;
  PageSet visible;
  for (uint32_t word = 0; 64 * word < kSegmentBlocks; ++word) {
    visible.words[word] = all_visible_bits(bits, first + 64 * word) |
                          all_visible_bits(bits, first + 64 * word + 32) << 32;
  }
  return visible & existing;
}

bool goes_on_with(const SegmentRun& run, const SegmentState& next) {
  return run.first.first_block + run.count * kSegmentBlocks == next.first_block &&
         run.first.map_lsn == next.map_lsn && run.first.all_visible == next.all_visible;
}

}  // namespace

std::vector<SegmentRun> read_visibility_map(const HeapScan& scan, SegmentNumber first,
                                            SegmentNumber count, uint32_t stride) {
  std::vector<SegmentRun> runs;
  MapPage page{};
  for (SegmentNumber segment = first; count > 0;) {
    const uint32_t here =
        std::min(count, (kSegmentsPerMapPage - 1 - segment % kSegmentsPerMapPage) / stride + 1);
    pg::call(copy_map_page, scan.relation, segment, here, stride, page);
    for (uint32_t index = 0; index < here; ++index, segment += stride, --count) {
      SegmentState state{segment * kSegmentBlocks, page.lsn};
      // Bits that were set without WAL can change again without the LSN showing it.
      if (page.lsn != InvalidXLogRecPtr)
        state.all_visible = all_visible_pages(page.segments[index], segment, scan.blocks);
      if (!runs.empty() && goes_on_with(runs.back(), state)) {
        ++runs.back().count;
      } else {
        runs.push_back({state});
      }
    }
  }
  return runs;
}

}  // namespace offload
