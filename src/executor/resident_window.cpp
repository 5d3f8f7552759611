#include "executor/resident_window.h"

#include <algorithm>

#include "heap/page_lsns.h"
#include "heap/visibility_map.h"

namespace offload {
namespace {

constexpr SegmentNumber kWindowSegments = 4096;

}  // namespace

ResidentWindow::ResidentWindow(Connection& connection, const HeapScan& heap, SegmentNumber first,
                               std::vector<ColumnRange> ranges, bool keeps_earlier)
    : first_(first) {
  const SegmentNumber count = std::min(kWindowSegments, segment_count(heap.blocks) - first);
  Request request =
      FindResident{read_visibility_map(heap, first, count), std::move(ranges), keeps_earlier};
  auto found = connection.ask<Offers>(request);
  offers_ = std::move(found.offers);
  first_handle_ = found.first;
  has_room_ = found.has_room;
  states_ = std::move(std::get<FindResident>(request).segments);
}

std::span<const Offer> ResidentWindow::offers(SegmentNumber segment) const {
  const BlockNumber block = segment * kSegmentBlocks;
  return {std::ranges::lower_bound(offers_, block, {}, &Offer::first_block),
          std::ranges::upper_bound(offers_, block, {}, &Offer::first_block)};
}

uint64_t count_current_pages(Connection& connection, const std::string& device,
                             const HeapScan& heap, const CachedTable& table) {
  connection.ask<ProgramState>(OpenScan{.device = device, .table = table});
  uint64_t count = 0;
  for (ResidentWindow window; window.end() < segment_count(heap.blocks);) {
    window = ResidentWindow(connection, heap, window.end(), {});
    for (const Offer& offer : window.offers()) {
      if (offer.missing.any()) continue;
      PageSet pages = offer.pages;
      if (offer.map_has_moved) {
        pages = unchanged_pages(heap, offer.first_block,
                                connection.ask<PieceContents>(DescribePiece{window.handle(offer)}),
                                pages);
      }
      count += pages.size();
    }
  }
  connection.send(CloseScan{});
  return count;
}

}  // namespace offload
