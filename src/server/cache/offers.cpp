#include "server/cache/offers.h"

#include "server/service/require.h"

namespace offload {
namespace {

class OfferMaker {
 public:
  OfferMaker(const TableUse& use, const FindResident& request, Pins& pins)
      : use_(use), request_(request), pins_(pins) {
    found.first_row_group = pins.row_groups.size();
    found.first_segment_range = pins.segment_ranges.size();
  }

  void add(SegmentNumber segment) {
    if (!add_to_segment_range(segment)) offer_row_groups(segment);
  }

  Offers found;

 private:
  const DirectoryView& view_of(uint32_t directory) {
    if (view_.directory && directory == viewed_) return view_;
    view_ = {use_.table->directory(viewed_ = directory)};
    view_.columns.reserve(use_.columns.size());
    for (const auto& column : use_.columns) {
      view_.columns.push_back(view_.directory->column(column.get()));
      view_.has_all_chunks &= view_.directory->is_in_all_row_groups(column.get());
    }
    return view_;
  }

  bool add_to_segment_range(SegmentNumber segment) {
    const uint32_t first_block = segment * kSegmentBlocks;
    const uint32_t position = segment % SegmentDirectory::kSegments;
    const DirectoryView& view = view_of(segment / SegmentDirectory::kSegments);
    const uint32_t pages = view.directory->segment(position).pages;
    // A scan must come upon a segment that has grown, so that its small row groups are merged.
    if (pages != std::min(kSegmentBlocks, use_.blocks - first_block)) return false;
    const DirectoryView::Fit fit = view.fit(position, use_.unseen, request_.ranges);
    if (fit == DirectoryView::Fit::None) return false;

    const bool is_out_of_range = fit == DirectoryView::Fit::OutOfRange;
    const SegmentRange* last =
        found.segment_ranges.empty() ? nullptr : &found.segment_ranges.back();
    if (last == nullptr || position == 0 || last->pages_each != pages ||
        last->is_out_of_range != is_out_of_range ||
        last->first_block + last->segments * kSegmentBlocks != first_block) {
      found.segment_ranges.push_back({first_block, 0, pages, is_out_of_range});
      pins_.segment_ranges.push_back({view, position, 0, is_out_of_range});
    }
    pins_.segment_ranges.back().segments = ++found.segment_ranges.back().segments;
    found.segment_ranges.back().rows += view.directory->segment(position).rows;
    return true;
  }

  void offer_row_groups(SegmentNumber segment) {
    const PageSet existing = segment_pages(segment, use_.blocks);
    if (use_.use != 0) use_.table->tidy(segment, existing);
    for (const RowGroupVersion& row_group : use_.table->row_groups(segment)) {
      const RowGroupRows& rows = *row_group->rows;
      Offer offer{.first_block = rows.first_block,
                  .rows = rows.row_count,
                  .pages = row_group->kept & existing & rows.pages_seen_by(use_.unseen)};
      if (offer.pages.empty()) continue;
      offer.has_other_pages = offer.pages != rows.pages;
      for (size_t column = 0; column < use_.columns.size(); ++column)
        offer.missing[column] = row_group->find(use_.columns[column].get()) == nullptr;
      for (const auto& [column, range] : request_.ranges) {
        const ResidentChunk* chunk = row_group->find(use_.columns.at(column).get());
        if (chunk != nullptr && chunk->range.rules_out(range)) offer.is_out_of_range = true;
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
  require(request.stride != 0 && request.end <= segment_count(use.blocks),
          "The table has no such segments.");
  for (uint64_t segment = request.first; segment < request.end; segment += request.stride)
    maker.add(segment);
  return std::move(maker.found);
}

}  // namespace offload
