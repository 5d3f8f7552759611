#include "server/cache/offers.h"

#include "server/service/require.h"

namespace offload {
namespace {

constexpr uint32_t kMaxRunSegments = 1 << 16;

class OfferMaker {
 public:
  OfferMaker(const TableUse& use, const FindResident& request, Pins& pins)
      : use_(use), request_(request), pins_(pins) {
    found.first_piece = pins.pieces.size();
    found.first_stretch = pins.stretches.size();
  }

  void add(const SegmentRun& run) {
    require(run.count <= kMaxRunSegments, "A run has too many segments.");
    const uint32_t pages = request_.trusts_map ? run.first.all_visible.size_as_prefix() : 0;
    SegmentState segment = run.first;
    for (uint32_t index = 0; index < run.count; ++index) {
      if (pages == 0 || !add_to_stretch(segment, pages)) offer_pieces(segment);
      segment.first_block += use_.table->segment_blocks;
    }
  }

  Offers found;

 private:
  const ShelfView& view_of(uint32_t shelf) {
    if (view_.shelf && shelf == viewed_) return view_;
    view_ = {use_.table->shelf(viewed_ = shelf)};
    for (const auto& column : use_.columns)
      view_.columns.push_back(view_.shelf->column(column.get()));
    return view_;
  }

  bool add_to_stretch(const SegmentState& segment, uint32_t pages) {
    const uint32_t number = segment.first_block / use_.table->segment_blocks;
    const uint32_t position = number % Shelf::kSegments;
    const ShelfView& view = view_of(number / Shelf::kSegments);
    const ShelfView::Fit fit = view.fit(position, segment.map_lsn, pages, request_.ranges);
    if (fit == ShelfView::Fit::None) return false;

    const bool is_out_of_range = fit == ShelfView::Fit::OutOfRange;
    const Stretch* last = found.stretches.empty() ? nullptr : &found.stretches.back();
    if (last == nullptr || position == 0 || last->pages_each != pages ||
        last->is_out_of_range != is_out_of_range ||
        last->first_block + last->segments * use_.table->segment_blocks != segment.first_block) {
      found.stretches.push_back({segment.first_block, 0, pages, is_out_of_range});
      pins_.stretches.push_back({view, position, 0, is_out_of_range});
    }
    pins_.stretches.back().segments = ++found.stretches.back().segments;
    found.stretches.back().rows += view.shelf->segment(position).rows;
    return true;
  }

  void offer_pieces(const SegmentState& segment) {
    if (use_.use != 0) use_.table->tidy(segment);
    for (const PieceVersion& piece : use_.table->pieces(segment.first_block)) {
      Offer offer{segment.first_block, piece->map_lsn != segment.map_lsn, false,
                  piece->rows->row_count};
      offer.pages = piece->kept & segment.all_visible;
      if (offer.pages.empty()) continue;
      for (size_t column = 0; column < use_.columns.size(); ++column)
        offer.missing[column] = piece->find(use_.columns[column].get()) == nullptr;
      for (const auto& [column, range] : request_.ranges) {
        const ResidentChunk* chunk = piece->find(use_.columns.at(column).get());
        if (chunk != nullptr && !chunk->range.overlaps(range)) offer.is_out_of_range = true;
      }
      found.offers.push_back(offer);
      pins_.pieces.push_back(piece);
    }
  }

  const TableUse& use_;
  const FindResident& request_;
  Pins& pins_;
  ShelfView view_;
  uint32_t viewed_ = 0;
};

}  // namespace

Offers make_offers(const TableUse& use, const FindResident& request, Pins& pins) {
  OfferMaker maker(use, request, pins);
  for (const SegmentRun& run : request.runs) maker.add(run);
  return std::move(maker.found);
}

}  // namespace offload
