#include "pg/nodes/table_feeder.h"

#include "common/stopwatch.h"
#include "pg/compat/memory.h"
#include "pg/compat/versions.h"
#include "pg/sources/cache_rules.h"
#include "pg/sources/page_lsns.h"

extern "C" {
#include <access/xact.h>
}

namespace offload {

TableFeeder::TableFeeder(Connection& connection, FeedRequest request, JobPipe& jobs)
    : connection_(connection),
      request_(std::move(request)),
      jobs_(jobs),
      memory_(pg::make_scratch_context()) {}

void TableFeeder::start_table(const HeapScan& heap, uint32_t number, ScanCounters& counters) {
  ++tables_;
  heap_ = heap;
  counters_ = &counters;
  pinned_ = {};
  extractor_.reset();
  const pg::MemoryScope scope(memory_);
  AddTable request{.number = number};
  uses_cache_ = may_use_cache(heap.relation, request_.columns);
  if (uses_cache_) {
    request.table = describe_table(heap, request_.columns);
    request.table->use = GetCurrentStatementStartTimestamp();
    trusts_map_ = map_alone_is_enough(heap);
  }
  connection_.send(std::move(request));
}

double TableFeeder::share_to_read(SegmentNumber segment) {
  if (!uses_cache_) return 1;
  if (segment >= pinned_.end()) pin_segments(segment);
  const BlockNumber first = segment * kSegmentBlocks;
  double resident = 0;
  for (const SegmentRange& segment_range : pinned_.found().segment_ranges)
    resident +=
        segment_range.first_block >= first ? segment_range.segments * segment_range.pages_each : 0;
  for (const Offer& offer : pinned_.found().offers) {
    const bool is_ready =
        (offer.missing.none() || offer.is_out_of_range) && !offer.map_has_moved && trusts_map_;
    resident += offer.first_block >= first && is_ready ? offer.pages.size() : 0;
  }
  return std::max(
      0.0, 1 - resident /
                   (std::min<double>(heap_.blocks, 1.0 * pinned_.end() * kSegmentBlocks) - first));
}

bool TableFeeder::releases_earlier(SegmentNumber segment) const {
  return uses_cache_ ? segment >= pinned_.end() : segment == 0;
}

void TableFeeder::add_segment(SegmentNumber segment) {
  if (uses_cache_ && segment >= pinned_.end()) pin_segments(segment);
  const SegmentRange* segment_range = pinned_.segment_range(segment);
  if (segment_range != nullptr) use_segment_range(*segment_range, segment);
  if (segment_range == nullptr || segment_range->pages_each < kSegmentBlocks)
    add_pages(segment, segment_range);
  jobs_.end_segment();
}

void TableFeeder::pin_segments(SegmentNumber first) {
  // The open job may go on to the next table's row groups, but not to more of one table's.
  const bool keeps_earlier = tables_ > 1 && pinned_.end() == 0;
  if (!keeps_earlier) jobs_.send();
  jobs_.settle();
  pinned_ = PinnedSegments(
      connection_, heap_, first,
      {.ranges = request_.ranges, .keeps_earlier = keeps_earlier, .trusts_map = trusts_map_});
}

void TableFeeder::use_segment_range(const SegmentRange& segment_range, SegmentNumber segment) {
  const uint32_t index = segment - segment_range.first_block / kSegmentBlocks;
  jobs_.add(
      SegmentRangeUse{pinned_.handle(segment_range), index, index + 1},
      segment_range.is_out_of_range ? 0 : (segment_range.rows + index) / segment_range.segments);
  (*counters_)[segment_range.is_out_of_range ? Counter::PagesSkipped : Counter::PagesResident] +=
      segment_range.pages_each;
}

void TableFeeder::add_pages(SegmentNumber segment, const SegmentRange* used) {
  PageSet rest =
      segment_pages(segment, heap_.blocks) - PageSet::first(used != nullptr ? used->pages_each : 0);
  SegmentState state{segment * kSegmentBlocks};
  if (uses_cache_) {
    state = pinned_.state(segment);
    for (const Offer& offer : pinned_.offers(segment)) rest = rest - use_row_group(offer, state);
    stream(state, rest & state.all_visible, BatchRole::NewRowGroup);
    rest = rest - state.all_visible;
    (*counters_)[Counter::PagesNotAllVisible] += rest.size();
  }
  if (!request_.only_fills_cache) stream(state, rest, BatchRole::Transient);
}

PageSet TableFeeder::use_row_group(const Offer& offer, const SegmentState& segment) {
  const RowGroupHandle row_group = pinned_.handle(offer);
  PageSet pages = offer.pages;
  const bool lacks_columns = offer.missing.any() && !offer.is_out_of_range;
  if (lacks_columns) {
    pages = add_missing_columns(offer, pages);
  } else if (offer.map_has_moved || !trusts_map_) {
    const Stopwatch checking;
    (*counters_)[Counter::PagesChecked] += pages.size();
    pages = unchanged_pages(heap_, offer.first_block, describe(offer), pages);
    (*counters_)[Counter::ExtractNs] += checking.nanoseconds();
    jobs_.count_pages_read(offer.pages.size());
  }
  if (offer.map_has_moved) jobs_.add(Confirmation{row_group, segment.map_lsn, pages});
  if (!lacks_columns) {
    jobs_.add(RowGroupUse{row_group, offer.is_out_of_range, pages},
              offer.is_out_of_range ? 0 : offer.rows);
    (*counters_)[offer.is_out_of_range ? Counter::PagesSkipped : Counter::PagesResident] +=
        pages.size();
  }
  return pages;
}

// The new columns get a row for each of the row group's, with nulls for pages that have changed.
PageSet TableFeeder::add_missing_columns(const Offer& offer, const PageSet& pages) {
  const RowGroupContents row_group = describe(offer);
  Extractor& extractor = extractor_for(offer.missing);
  Batch batch{
      .role = BatchRole::MoreColumns, .row_group = pinned_.handle(offer), .table = tables_ - 1};
  const Stopwatch extraction;
  {
    const std::vector<BlockNumber> blocks = pages.blocks(offer.first_block);
    PageReader reader(heap_, blocks, PageReader::Purpose::Keep);
    for (size_t index = 0; index < row_group.layout.pages.size(); ++index) {
      connection_.check_deadline();
      if (extractor.is_full()) {
        extractor_.reset();
        return {};
      }
      const LayoutPage& kept = row_group.layout.pages[index];
      const VisiblePage* page =
          pages.contains(kept.block - offer.first_block) ? reader.next() : nullptr;
      if (page != nullptr && page->keepable_lsn == row_group.page_lsns.at(index) &&
          page->offsets.size() == kept.rows) {
        extractor.add_page(*page, true);
        batch.kept.all_visible.add(kept.block - offer.first_block);
      } else {
        extractor.add_nulls(kept.block, kept.rows);
      }
    }
  }
  const PageSet added = batch.kept.all_visible;
  (*counters_)[Counter::ExtractNs] += extraction.nanoseconds();
  (*counters_)[Counter::PagesStreamed] += added.size();
  ++(*counters_)[Counter::Batches];
  jobs_.add(extractor, std::move(batch));
  return added;
}

void TableFeeder::stream(const SegmentState& segment, const PageSet& pages, BatchRole role) {
  if (pages.empty()) return;
  const std::vector<BlockNumber> all_blocks = pages.blocks(segment.first_block);
  (*counters_)[Counter::PagesStreamed] += all_blocks.size();
  Extractor& extractor = extractor_for(ColumnSet().set());
  for (std::span blocks(all_blocks); !blocks.empty();) {
    const Stopwatch extraction;
    Batch batch{.role = role, .kept = {segment.first_block, segment.map_lsn}, .table = tables_ - 1};
    for (PageReader reader(heap_, blocks,
                           role == BatchRole::NewRowGroup ? PageReader::Purpose::Keep
                                                          : PageReader::Purpose::Scan);
         !blocks.empty() && !extractor.is_full(); blocks = blocks.subspan(1)) {
      connection_.check_deadline();
      const VisiblePage& page = *reader.next();
      extractor.add_page(page, role == BatchRole::NewRowGroup);
      if (role == BatchRole::NewRowGroup) batch.page_lsns.push_back(page.keepable_lsn);
      if (page.keepable_lsn != InvalidXLogRecPtr)
        batch.kept.all_visible.add(page.block - segment.first_block);
    }
    (*counters_)[Counter::ExtractNs] += extraction.nanoseconds();
    ++(*counters_)[Counter::Batches];
    jobs_.add(extractor, std::move(batch));
  }
}

RowGroupContents TableFeeder::describe(const Offer& offer) {
  jobs_.settle();
  return connection_.ask<RowGroupContents>(DescribeRowGroup{pinned_.handle(offer)});
}

Extractor& TableFeeder::extractor_for(const ColumnSet& columns) {
  if (extractor_ && columns == extracted_columns_) return *extractor_;
  std::vector<ColumnSource> sources;
  for (size_t index = 0; index < request_.columns.size(); ++index) {
    if (columns[index]) sources.push_back(request_.columns[index]);
  }
  extractor_.reset();
  MemoryContextReset(memory_);
  const pg::MemoryScope scope(memory_);
  extracted_columns_ = columns;
  return extractor_.emplace(RelationGetDescr(heap_.relation), sources);
}

void TableFeeder::free_memory() {
  extractor_.reset();
  if (memory_ != nullptr) MemoryContextDelete(std::exchange(memory_, nullptr));
}

void count_rows_read(Relation relation, uint64_t rows) {
  if (relation->pgstat_info != nullptr) pg::rows_read(relation->pgstat_info) += rows;
}

}  // namespace offload
