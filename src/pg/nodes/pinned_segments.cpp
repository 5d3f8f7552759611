#include "pg/nodes/pinned_segments.h"

#include <algorithm>

#include "pg/compat/border.h"

namespace offload {
namespace {

constexpr SegmentNumber kPinnedSegments = 4096;

}  // namespace

PinnedSegments::PinnedSegments(Connection& connection, ChangeFinder& changes, FindResident request)
    : end_(request.end = std::min(request.end, request.first + kPinnedSegments)) {
  request.changes = changes.from_map();
  found_ = connection.ask<Offers>(request);
  if (!found_.needs_changes_after) return;
  request.changes = changes.after(*found_.needs_changes_after, [&] {
    pg::check_for_interrupts();
    connection.check_deadline();
  });
  found_ = connection.ask<Offers>(std::move(request));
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

Holdings find_holdings(Connection& connection, const std::string& device, const HeapScan& heap,
                       CachedTable table) {
  ChangeFinder changes(HeapScan::for_looking(heap.relation));
  table.wal_position = changes.position();
  connection.ask<ProgramState>(OpenProgram{device});
  connection.send(AddTable{std::move(table)});
  Holdings found{std::vector<uint32_t>(segment_count(heap.blocks))};
  PinnedSegments pinned;
  for (SegmentNumber segment = 0; segment < found.pages.size(); ++segment) {
    if (segment == pinned.end())
      pinned = PinnedSegments(connection, changes, {segment, segment_count(heap.blocks)});
    if (const SegmentRange* whole = pinned.segment_range(segment))
      found.pages[segment] = whole->pages_each;
    for (const Offer& offer : pinned.offers(segment))
      found.pages[segment] += offer.missing.any() ? 0 : offer.pages.size();
  }
  connection.send(CloseProgram{});
  found.has_room = pinned.found().has_room;
  return found;
}

}  // namespace offload
