#include "executor/resident_window.h"

#include <algorithm>

#include "heap/page_lsns.h"
#include "heap/visibility_map.h"

namespace offload {
namespace {

constexpr SegmentNumber kWindowSegments = 4096;

}  // namespace

ResidentWindow::ResidentWindow(Connection& connection, const HeapScan& heap, SegmentNumber first,
                               std::vector<ColumnRange> ranges)
    : first_(first) {
  const SegmentNumber count = std::min(kWindowSegments, segment_count(heap.blocks) - first);
  Request request = FindResident{read_visibility_map(heap, first, count), std::move(ranges)};
  offers_ = connection.ask<Offers>(request).offers;
  states_ = std::move(std::get<FindResident>(request).segments);
}

std::span<const Offer> ResidentWindow::offers(SegmentNumber segment) const {
  return std::ranges::equal_range(offers_, segment * kSegmentBlocks, {}, &Offer::first_block);
}

ResidentPages survey_residency(Connection& connection, const std::string& device,
                               const HeapScan& heap, const CachedTable& table, Checking checking) {
  connection.ask<ProgramState>(OpenScan{.device = device, .table = table});
  ResidentPages pages;
  for (ResidentWindow window; window.end() < segment_count(heap.blocks);) {
    window = ResidentWindow(connection, heap, window.end(), {});
    for (const Offer& offer : window.offers()) {
      if (offer.missing.any()) continue;
      if (offer.map_has_moved && checking == Checking::Perform) {
        const auto piece = connection.ask<PieceContents>(DescribePiece{window.handle(offer)});
        pages.usable += unchanged_pages(heap, offer.first_block, piece, offer.pages).size();
      } else {
        pages.usable += offer.pages.size();
        pages.to_check += offer.map_has_moved ? offer.pages.size() : 0;
      }
    }
  }
  connection.send(CloseScan{});
  return pages;
}

}  // namespace offload
