#include "pg/sources/visibility_map.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "pg/compat/border.h"

extern "C" {
#include <access/visibilitymap.h>
}

namespace offload {
namespace {

static_assert(std::endian::native == std::endian::little);

// The map has two bits for each heap page, of which the lower says that it is all-visible.
constexpr uint64_t kAllVisibleBits = 0x5555555555555555;
constexpr size_t kMapWords = (BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) / sizeof(uint64_t);
constexpr BlockNumber kBlocksPerMapPage = kMapWords * 32;

// Bits and LSN are copied under one lock, because a bit is set before the LSN moves.
XLogRecPtr copy_map_page(Relation relation, BlockNumber first_block, std::span<uint64_t> words) {
  Buffer buffer = InvalidBuffer;
  visibilitymap_get_status(relation, first_block, &buffer);
  if (buffer == InvalidBuffer) {
    std::ranges::fill(words, 0);
    return InvalidXLogRecPtr;
  }
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  const XLogRecPtr lsn = PageGetLSN(BufferGetPage(buffer));
  std::memcpy(words.data(), PageGetContents(BufferGetPage(buffer)), words.size_bytes());
  UnlockReleaseBuffer(buffer);
  return lsn;
}

}  // namespace

BlockNumber MapPage::count_not_all_visible() const {
  const BlockNumber whole_words = (end_block - first_block) / 32;
  BlockNumber count = 0;
  // Most pages of a map have every bit, which a loop without a branch finds much sooner.
  const std::span whole = words.first(whole_words);
  if (std::accumulate(whole.begin(), whole.end(), kAllVisibleBits, std::bit_and()) !=
      kAllVisibleBits) {
    for (const uint64_t word : whole) count += std::popcount(~word & kAllVisibleBits);
  }
  for (BlockNumber block = first_block + 32 * whole_words; block < end_block; ++block)
    count += is_all_visible(block) ? 0 : 1;
  return count;
}

void for_each_map_page(const HeapScan& scan, const std::function<void(const MapPage&)>& visit) {
  std::array<uint64_t, kMapWords> copy;
  for (BlockNumber first = 0, count = 0; first < scan.blocks; first += count) {
    count = std::min(kBlocksPerMapPage, scan.blocks - first);
    const std::span words = std::span(copy).first((count + 31) / 32);
    visit({first, first + count, pg::call(copy_map_page, scan.relation, first, words), words});
  }
}

}  // namespace offload
