#include "server/cache/offers.h"

#include "server/service/require.h"

namespace offload {
namespace {

constexpr uint32_t kMaxRunSegments = 1 << 16;

class OfferMaker {
 public:
  OfferMaker(const TableUse& use, const FindResident& request, Pins& pins)
      : use_(use), request_(request), pins_(pins) {
    found.first_row_group = pins.row_groups.size();
    found.first_segment_range = pins.segment_ranges.size();
  }

  void add(const SegmentRun& run) {
    require(run.count <= kMaxRunSegments, "A run has too many segments.");
    const uint32_t pages = request_.trusts_map ? run.first.all_visible.size_as_prefix() : 0;
    SegmentState segment = run.first;
    for (uint32_t index = 0; index < run.count; ++index) {
      if (pages == 0 || !add_to_segment_range(segment, pages)) offer_row_groups(segment);
      segment.first_block += use_.table->segment_blocks;
    }
  }

  Offers found;

 private:
  const DirectoryView& view_of(uint32_t directory) {
    if (view_.directory && directory == viewed_) return view_;
    view_ = {use_.table->directory(viewed_ = directory)};
    for (const auto& column : use_.columns)
      view_.columns.push_back(view_.directory->column(column.get()));
    return view_;
  }

  bool add_to_segment_range(const SegmentState& segment, uint32_t pages) {
    const uint32_t number = segment.first_block / use_.table->segment_blocks;
    const uint32_t position = number % SegmentDirectory::kSegments;
    const DirectoryView& view = view_of(number / SegmentDirectory::kSegments);
    const DirectoryView::Fit fit = view.fit(position, segment.map_lsn, pages, request_.ranges);
    if (fit == DirectoryView::Fit::None) return false;

    const bool is_out_of_range = fit == DirectoryView::Fit::OutOfRange;
    const SegmentRange* last =
        found.segment_ranges.empty() ? nullptr : &found.segment_ranges.back();
    if (last == nullptr || position == 0 || last->pages_each != pages ||
        last->is_out_of_range != is_out_of_range ||
        last->first_block + last->segments * use_.table->segment_blocks != segment.first_block) {
      found.segment_ranges.push_back({segment.first_block, 0, pages, is_out_of_range});
      pins_.segment_ranges.push_back({view, position, 0, is_out_of_range});
    }
    pins_.segment_ranges.back().segments = ++found.segment_ranges.back().segments;
    found.segment_ranges.back().rows += view.directory->segment(position).rows;
    return true;
  }

  void offer_row_groups(const SegmentState& segment) {
    if (use_.use != 0) use_.table->tidy(segment);
    for (const RowGroupVersion& row_group : use_.table->row_groups(segment.first_block)) {
      Offer offer{segment.first_block, row_group->map_lsn != segment.map_lsn, false,
                  row_group->rows->row_count};
      offer.pages = row_group->kept & segment.all_visible;
      if (offer.pages.empty()) continue;
      for (size_t column = 0; column < use_.columns.size(); ++column)
        offer.missing[column] = row_group->find(use_.columns[column].get()) == nullptr;
      for (const auto& [column, range] : request_.ranges) {
        const ResidentChunk* chunk = row_group->find(use_.columns.at(column).get());
        if (chunk != nullptr && !chunk->range.overlaps(range)) offer.is_out_of_range = true;
      }
      found.offers.push_back(offer);
      pins_.row_groups.push_back(row_group);
    }
  }

  const TableUse& use_;
  const FindResident& request_;
  Pins& pins_;
  DirectoryView view_;
  uint32_t viewed_ = 0;
};

}  // namespace

Offers make_offers(const TableUse& use, const FindResident& request, Pins& pins) {
  OfferMaker maker(use, request, pins);
  for (const SegmentRun& run : request.runs) maker.add(run);
  return std::move(maker.found);
}

}  // namespace offload
