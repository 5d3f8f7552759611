#include "pg/nodes/pinned_segments.h"

#include <algorithm>

#include "pg/sources/page_lsns.h"
#include "pg/sources/visibility_map.h"

namespace offload {
namespace {

constexpr SegmentNumber kPinnedSegments = 4096;

}  // namespace

PinnedSegments::PinnedSegments(Connection& connection, const HeapScan& heap, SegmentNumber first,
                               FindResident request)
    : end_(std::min(first + kPinnedSegments, segment_count(heap.blocks))),
      runs_(read_visibility_map(heap, first, end_ - first)) {
  request.runs = runs_;
  found_ = connection.ask<Offers>(std::move(request));
}

SegmentState PinnedSegments::state(SegmentNumber segment) const {
  const BlockNumber block = segment * kSegmentBlocks;
  const auto first_block = [](const SegmentRun& run) { return run.first.first_block; };
  SegmentState state = std::prev(std::ranges::upper_bound(runs_, block, {}, first_block))->first;
  state.first_block = block;
  return state;
}

const SegmentRange* PinnedSegments::segment_range(SegmentNumber segment) const {
  const auto after = std::ranges::upper_bound(found_.segment_ranges, segment * kSegmentBlocks, {},
                                              &SegmentRange::first_block);
  if (after == found_.segment_ranges.begin()) return nullptr;
  const SegmentRange& before = *std::prev(after);
  return segment < before.first_block / kSegmentBlocks + before.segments ? &before : nullptr;
}

std::span<const Offer> PinnedSegments::offers(SegmentNumber segment) const {
  const BlockNumber first = segment * kSegmentBlocks;
  return {std::ranges::lower_bound(found_.offers, first, {}, &Offer::first_block),
          std::ranges::upper_bound(found_.offers, first, {}, &Offer::first_block)};
}

uint64_t count_current_pages(Connection& connection, const std::string& device,
                             const HeapScan& heap, const CachedTable& table) {
  connection.ask<ProgramState>(OpenProgram{device});
  connection.send(AddTable{table});
  uint64_t count = 0;
  for (PinnedSegments pinned; pinned.end() < segment_count(heap.blocks);) {
    pinned = PinnedSegments(connection, heap, pinned.end());
    for (const SegmentRange& segment_range : pinned.found().segment_ranges)
      count += uint64_t{segment_range.segments} * segment_range.pages_each;
    for (const Offer& offer : pinned.found().offers) {
      if (offer.missing.any()) continue;
      PageSet pages = offer.pages;
      if (offer.map_has_moved) {
        pages = unchanged_pages(
            heap, offer.first_block,
            connection.ask<RowGroupContents>(DescribeRowGroup{pinned.handle(offer)}), pages);
      }
      count += pages.size();
    }
  }
  connection.send(CloseProgram{});
  return count;
}

}  // namespace offload
