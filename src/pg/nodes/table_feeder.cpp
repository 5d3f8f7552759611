#include "pg/nodes/table_feeder.h"

#include "common/stopwatch.h"
#include "pg/compat/memory.h"
#include "pg/compat/versions.h"
#include "pg/sources/cache_rules.h"

extern "C" {
#include <access/parallel.h>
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
  changes_.reset();
  snapshot_xmax_ = 0;
  extractions_ = {};
  MemoryContextReset(memory_);
  const pg::MemoryScope scope(memory_);
  AddTable request{.number = number};
  if (heap.snapshot->snapshot_type == SNAPSHOT_MVCC &&
      may_use_cache(heap.relation, request_.columns)) {
    CachedTable& table = request.table.emplace(describe_table(heap, request_.columns));
    table.use = GetCurrentStatementStartTimestamp();
    table.wal_position = changes_.emplace(heap).position();
    table.is_merge = request_.fill == FillReason::Merge;
    table.may_evict = !table.is_merge && request_.fill != FillReason::Restart;
    table.is_pinned = request_.fill == FillReason::Pinned;
    snapshot_xmax_ = table.unseen.xmax;
    if (!IsParallelWorker()) counters[Counter::PagesNotAllVisible] += changes_->not_all_visible;
  }
  connection_.send_with_next(std::move(request));
  // The server must know of a scan before that reads a page. Any other first asks what is resident.
  if (request_.fill == FillReason::Merge) connection_.ask<Synchronized>(Synchronize{});
}

double TableFeeder::share_to_read(SegmentNumber segment) {
  if (!changes_) return 1;
  if (segment >= pinned_.end()) pin_segments(segment);
  const BlockNumber first = segment * kSegmentBlocks;
  double resident = 0;
  for (const SegmentRange& segment_range : pinned_.found().segment_ranges)
    resident +=
        segment_range.first_block >= first ? segment_range.segments * segment_range.pages_each : 0;
  for (const Offer& offer : pinned_.found().offers) {
    const bool is_ready = offer.missing.none() || offer.is_out_of_range;
    resident += offer.first_block >= first && is_ready ? offer.pages.size() : 0;
  }
  return std::max(
      0.0, 1 - resident /
                   (std::min<double>(heap_.blocks, 1.0 * pinned_.end() * kSegmentBlocks) - first));
}

bool TableFeeder::releases_earlier(SegmentNumber segment) const {
  return changes_ ? segment >= pinned_.end() : segment == 0;
}

// A merge asks for nothing, and so reads the whole segment.
void TableFeeder::add_segment(SegmentNumber segment) {
  if (changes_ && segment >= pinned_.end() && request_.fill != FillReason::Merge)
    pin_segments(segment);
  if (pinned_.segment_range(segment) != nullptr) return add_resident(segment, 1);
  add_pages(segment);
  jobs_.end_segments();
}

void TableFeeder::pin_segments(SegmentNumber first) {
  // The open job may go on to the next table's row groups, but not to more of one table's.
  const bool keeps_earlier = tables_ > 1 && pinned_.end() == 0;
  if (!keeps_earlier) jobs_.send();
  jobs_.settle();
  const pg::MemoryScope scope(memory_);
  ChangeFinder& changes = changes_.value();
  pinned_ = PinnedSegments(connection_, changes,
                           {.first = first,
                            .end = std::min(request_.end, segment_count(heap_.blocks)),
                            .ranges = request_.ranges,
                            .keeps_earlier = keeps_earlier});
  (*counters_)[Counter::PagesChecked] += std::exchange(changes.lsns_compared, 0);
  (*counters_)[Counter::WalBytes] += std::exchange(changes.wal_bytes_read, 0);
}

uint32_t TableFeeder::resident_after(SegmentNumber segment) const {
  const SegmentRange* range = pinned_.segment_range(segment);
  if (range == nullptr) return 0;
  const uint32_t rest = range->first_block / kSegmentBlocks + range->segments - 1 - segment;
  if (range->is_out_of_range) return rest;
  return std::min<uint64_t>(rest, jobs_.room() / (range->rows / range->segments + 1));
}

void TableFeeder::add_resident(SegmentNumber first, uint32_t count) {
  const SegmentRange& range = *pinned_.segment_range(first);
  const uint32_t begin = first - range.first_block / kSegmentBlocks;
  const auto rows_before = [&](uint32_t index) { return range.rows * index / range.segments; };
  jobs_.add(SegmentRangeUse{pinned_.handle(range), begin, begin + count},
            range.is_out_of_range ? 0 : rows_before(begin + count) - rows_before(begin));
  jobs_.end_segments(count);
  (*counters_)[range.is_out_of_range ? Counter::PagesSkipped : Counter::PagesResident] +=
      uint64_t{count} * range.pages_each;
}

void TableFeeder::add_pages(SegmentNumber segment) {
  PageSet rest = segment_pages(segment, heap_.blocks);
  for (const Offer& offer : pinned_.offers(segment)) rest = rest - use_row_group(offer);
  stream(rest.blocks(segment * kSegmentBlocks));
}

PageSet TableFeeder::use_row_group(const Offer& offer) {
  if (offer.missing.any() && !offer.is_out_of_range) return add_missing_columns(offer);
  jobs_.add(RowGroupUse{pinned_.handle(offer), offer.is_out_of_range, offer.pages},
            offer.is_out_of_range ? 0 : offer.rows);
  (*counters_)[offer.is_out_of_range ? Counter::PagesSkipped : Counter::PagesResident] +=
      offer.pages.size();
  return offer.pages;
}

// The new columns get a row for each of the row group's, with nulls for pages that were not
// offered. The snapshot sees just the row group's rows on the others, whatever has happened to them
// since.
PageSet TableFeeder::add_missing_columns(const Offer& offer) {
  PageLayout layout;
  if (offer.has_other_pages) {
    jobs_.settle();
    layout = connection_.ask<PageLayout>(DescribeRowGroup{pinned_.handle(offer)});
  }
  Extractor& extractor = extractor_for(offer.missing);
  const Stopwatch extraction;
  auto next = layout.pages.begin();
  const auto add_nulls_before = [&](BlockNumber block) {
    for (; next != layout.pages.end() && next->block <= block && !extractor.is_full(); ++next) {
      if (next->block != block) extractor.add_nulls(next->block, next->rows);
    }
    return !extractor.is_full();
  };
  {
    const std::vector<BlockNumber> blocks = offer.pages.blocks(offer.first_block);
    PageReader reader(heap_, blocks);
    for (const BlockNumber block : blocks) {
      before_page();
      if (!add_nulls_before(block)) break;
      extractor.add_page(*reader.next(), true);
    }
  }
  if (!add_nulls_before(InvalidBlockNumber)) {
    extractions_.back().extractor.reset();
    return {};
  }
  (*counters_)[Counter::ExtractNs] += extraction.nanoseconds();
  (*counters_)[Counter::PagesStreamed] += offer.pages.size();
  flush(extractor,
        {.role = BatchRole::MoreColumns, .pages = offer.pages, .row_group = pinned_.handle(offer)});
  return offer.pages;
}

void TableFeeder::stream(std::span<const BlockNumber> blocks) {
  (*counters_)[Counter::PagesStreamed] += blocks.size();
  while (!blocks.empty()) {
    const Stopwatch extraction;
    Batch kept{.role = BatchRole::NewRowGroup};
    std::array<Extractor*, 2> used{};
    bool is_full = false;
    for (PageReader reader(heap_, blocks, snapshot_xmax_); !blocks.empty() && !is_full;
         blocks = blocks.subspan(1)) {
      before_page();
      const VisiblePage& page = *reader.next();
      const bool is_kept = page.stamp.lsn != InvalidXLogRecPtr;
      if (is_kept) kept.stamps.push_back(page.stamp);
      if (!is_kept && changes_) ++(*counters_)[Counter::PagesUnsettled];
      if (!is_kept && request_.fill) continue;
      Extractor*& extractor = used[is_kept ? 1 : 0];
      if (extractor == nullptr) extractor = &extractor_for(ColumnSet().set(), is_kept);
      extractor->add_page(page, is_kept);
      is_full = extractor->is_full();
    }
    (*counters_)[Counter::ExtractNs] += extraction.nanoseconds();
    if (used[0] != nullptr) flush(*used[0], {});
    if (used[1] != nullptr) flush(*used[1], std::move(kept));
  }
}

void TableFeeder::before_page() const {
  connection_.check_deadline();
  if (request_.check) request_.check();
}

void TableFeeder::flush(Extractor& extractor, Batch batch) {
  batch.table = tables_ - 1;
  ++(*counters_)[Counter::Batches];
  jobs_.add(extractor, std::move(batch));
}

Extractor& TableFeeder::extractor_for(const ColumnSet& columns, bool is_kept) {
  auto& [extractor, extracted, memory] = extractions_[is_kept ? 1 : 0];
  if (extractor && columns == extracted) return *extractor;
  std::vector<ColumnSource> sources;
  for (size_t index = 0; index < request_.columns.size(); ++index) {
    if (columns[index]) sources.push_back(request_.columns[index]);
  }
  extractor.reset();
  if (memory != nullptr) MemoryContextDelete(memory);
  const pg::MemoryScope scope(memory_);
  MemoryContextSwitchTo(memory = pg::make_scratch_context());
  extracted = columns;
  return extractor.emplace(RelationGetDescr(heap_.relation), sources);
}

void TableFeeder::free_memory() {
  extractions_ = {};
  if (memory_ != nullptr) MemoryContextDelete(std::exchange(memory_, nullptr));
}

void count_rows_read(Relation relation, uint64_t rows) {
  if (relation->pgstat_info != nullptr) pg::rows_read(relation->pgstat_info) += rows;
}

}  // namespace offload
