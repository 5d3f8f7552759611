#include "pg/nodes/device_scan.h"

#include "pg/client/server.h"
#include "codegen/kernel.h"
#include "pg/nodes/argument_values.h"
#include "pg/nodes/column_ranges.h"
#include "pg/sources/cache_rules.h"
#include "pg/sources/page_lsns.h"
#include "pg/compat/memory.h"
#include "common/stopwatch.h"

extern "C" {
#include <access/parallel.h>
#include <access/xact.h>
}

namespace offload {

// A parameter's state is left to run time, so that one kernel serves for all its values.
std::string kernel_for(const LoweredScan& lowered, const ArgumentBlock& arguments,
                       KernelShape shape) {
  std::vector<bool> settled(lowered.arguments.size());
  for (size_t index = 0; index < settled.size(); ++index) {
    const ArgumentSlot& slot = arguments.slot(index);
    settled[index] = is_constant(lowered.arguments[index]) && slot.null == 0 && slot.unsure == 0;
  }
  return generate_kernel(lowered.pipeline, shape, settled);
}

DeviceScan::DeviceScan(const ScanContext& scan, const PlannedDevice& device,
                       std::unique_ptr<Connection> connection, int setbacks)
    : scan_(&scan),
      connection_(std::move(connection)),
      request_{device.id, shape_for(device), "", scan.plan.device_is_forced},
      setbacks_(setbacks),
      memory_(pg::make_scratch_context()),
      jobs_(*connection_, scan.arguments, JobSizing(scan, device, setbacks)) {
  if (!scan.only_fills_cache)
    request_.source = kernel_for(scan.lowered, scan.arguments, request_.shape);
  request_.pipeline = scan.lowered.pipeline.shape();
  request_.fingerprint = scan.plan.fingerprint;
  request_.role = GetSessionUserId();
  if (!IsParallelWorker() && !scan.only_fills_cache)
    request_.statement = GetCurrentStatementStartTimestamp();
  describe_table();
}

void DeviceScan::describe_table() {
  const pg::MemoryScope scope(memory_);
  request_.table.reset();
  if (!may_use_cache(scan_->heap.relation, scan_->lowered.columns)) return;
  request_.table = offload::describe_table(scan_->heap, scan_->lowered.columns);
  request_.table->use = GetCurrentStatementStartTimestamp();
  trusts_map_ = map_alone_is_enough(scan_->heap);
}

// A round trip can take milliseconds while a query's workers have every core.
bool DeviceScan::is_ready() {
  if (is_ready_) return true;
  if (is_asking_ ? !connection_->has_reply() : !consumers_are_ready()) return false;
  const Stopwatch waited;
  if (!is_asking_) connection_->send(request_);
  is_ready_ = connection_->receive<ProgramState>().ready;
  scan_->counters[Counter::BuildNs] += waited.nanoseconds();
  // Not at the first no, or each of many short scans would use up a connection.
  is_asking_ = std::exchange(has_asked_, true) && !is_ready_;
  if (is_asking_) connection_->send(OpenScan{.wait_for_build = true});
  return is_ready_;
}

// Completes the request. The kernel builds while they get ready, which may take scans of their own.
bool DeviceScan::consumers_are_ready() {
  const auto is_join = [](const Consumer* consumer) {
    return consumer->kind() == Consumer::Kind::Join;
  };
  if (std::ranges::any_of(scan_->consumers, is_join)) {
    const bool is_built = request_build(*connection_, request_);
    if (!std::ranges::all_of(scan_->consumers, &Consumer::is_ready) ||
        (!is_built && !request_.wait_for_build))
      return false;
  }
  request_.joins.clear();
  for (const Consumer* consumer : scan_->consumers) consumer->describe(request_);
  // Only groups that are all on the device at once can be ranked, and they did not fit.
  if (setbacks_ > 0 && scan_->lowered.pipeline.sink) request_.top = {};
  return true;
}

void DeviceScan::go_on_with(const ScanContext& scan) {
  scan_ = &scan;
  ++table_number_;
  window_ = {};
  extractor_.reset();
  describe_table();
  connection_->send(AddTable{request_.table});
}

void DeviceScan::add_segment(SegmentNumber segment) {
  if (request_.table && segment >= window_.end()) open_window(segment);
  const Stretch* stretch = window_.stretch(segment);
  if (stretch != nullptr) use_stretch(*stretch, segment);
  if (stretch == nullptr || stretch->pages_each < kSegmentBlocks) add_pages(segment, stretch);
  jobs_.end_segment();
}

void DeviceScan::open_window(SegmentNumber first) {
  // The open job may go on to the next table's pieces, but not to more of one table's.
  const bool keeps_earlier = table_number_ > 0 && window_.end() == 0;
  if (!keeps_earlier) jobs_.send();
  jobs_.settle();
  window_ = ResidentWindow(*connection_, scan_->heap, first,
                           {.ranges = required_ranges(scan_->lowered.pipeline, scan_->arguments),
                            .keeps_earlier = keeps_earlier,
                            .trusts_map = trusts_map_});
}

void DeviceScan::use_stretch(const Stretch& stretch, SegmentNumber segment) {
  const uint32_t index = segment - stretch.first_block / kSegmentBlocks;
  jobs_.add(StretchUse{window_.handle(stretch), index, index + 1},
            stretch.is_out_of_range ? 0 : (stretch.rows + index) / stretch.segments);
  scan_->counters[stretch.is_out_of_range ? Counter::PagesSkipped : Counter::PagesResident] +=
      stretch.pages_each;
}

void DeviceScan::add_pages(SegmentNumber segment, const Stretch* used) {
  PageSet rest = segment_pages(segment, scan_->heap.blocks) -
                 PageSet::first(used != nullptr ? used->pages_each : 0);
  SegmentState state{segment * kSegmentBlocks};
  if (request_.table) {
    state = window_.state(segment);
    for (const Offer& offer : window_.offers(segment)) rest = rest - use_piece(offer, state);
    stream(state, rest & state.all_visible, BatchRole::NewPiece);
    rest = rest - state.all_visible;
    scan_->counters[Counter::PagesNotAllVisible] += rest.size();
  }
  if (!scan_->only_fills_cache) stream(state, rest, BatchRole::Transient);
}

PageSet DeviceScan::use_piece(const Offer& offer, const SegmentState& segment) {
  const PieceHandle piece = window_.handle(offer);
  PageSet pages = offer.pages;
  const bool lacks_columns = offer.missing.any() && !offer.is_out_of_range;
  if (lacks_columns) {
    pages = add_missing_columns(offer, pages);
  } else if (offer.map_has_moved || !trusts_map_) {
    const Stopwatch checking;
    scan_->counters[Counter::PagesChecked] += pages.size();
    pages = unchanged_pages(scan_->heap, offer.first_block, describe(offer), pages);
    scan_->counters[Counter::ExtractNs] += checking.nanoseconds();
    jobs_.count_pages_read(offer.pages.size());
  }
  if (offer.map_has_moved) jobs_.add(Confirmation{piece, segment.map_lsn, pages});
  if (!lacks_columns) {
    jobs_.add(PieceUse{piece, offer.is_out_of_range, pages},
              offer.is_out_of_range ? 0 : offer.rows);
    scan_->counters[offer.is_out_of_range ? Counter::PagesSkipped : Counter::PagesResident] +=
        pages.size();
  }
  return pages;
}

// The new columns get a row for each of the piece's, with nulls for pages that have changed.
PageSet DeviceScan::add_missing_columns(const Offer& offer, const PageSet& pages) {
  const PieceContents piece = describe(offer);
  Extractor& extractor = extractor_for(offer.missing);
  Batch batch{
      .role = BatchRole::MoreColumns, .piece = window_.handle(offer), .table = table_number_};
  const Stopwatch extraction;
  {
    const std::vector<BlockNumber> blocks = pages.blocks(offer.first_block);
    PageReader reader(scan_->heap, blocks, PageReader::Purpose::Keep);
    for (size_t index = 0; index < piece.layout.pages.size(); ++index) {
      if (extractor.is_full()) {
        extractor_.reset();
        return {};
      }
      const LayoutPage& kept = piece.layout.pages[index];
      const VisiblePage* page =
          pages.contains(kept.block - offer.first_block) ? reader.next() : nullptr;
      if (page != nullptr && page->keepable_lsn == piece.page_lsns.at(index) &&
          page->offsets.size() == kept.rows) {
        extractor.add_page(*page);
        batch.kept.all_visible.add(kept.block - offer.first_block);
      } else {
        extractor.add_nulls(kept.block, kept.rows);
      }
    }
  }
  const PageSet added = batch.kept.all_visible;
  scan_->counters[Counter::ExtractNs] += extraction.nanoseconds();
  scan_->counters[Counter::PagesStreamed] += added.size();
  ++scan_->counters[Counter::Batches];
  jobs_.add(extractor, std::move(batch));
  return added;
}

void DeviceScan::stream(const SegmentState& segment, const PageSet& pages, BatchRole role) {
  if (pages.empty()) return;
  const std::vector<BlockNumber> all_blocks = pages.blocks(segment.first_block);
  scan_->counters[Counter::PagesStreamed] += all_blocks.size();
  Extractor& extractor = extractor_for(ColumnSet().set());
  for (std::span blocks(all_blocks); !blocks.empty();) {
    const Stopwatch extraction;
    Batch batch{
        .role = role, .kept = {segment.first_block, segment.map_lsn}, .table = table_number_};
    for (PageReader reader(
             scan_->heap, blocks,
             role == BatchRole::NewPiece ? PageReader::Purpose::Keep : PageReader::Purpose::Scan);
         !blocks.empty() && !extractor.is_full(); blocks = blocks.subspan(1)) {
      const VisiblePage& page = *reader.next();
      extractor.add_page(page);
      if (role == BatchRole::NewPiece) batch.page_lsns.push_back(page.keepable_lsn);
      if (page.keepable_lsn != InvalidXLogRecPtr)
        batch.kept.all_visible.add(page.block - segment.first_block);
    }
    scan_->counters[Counter::ExtractNs] += extraction.nanoseconds();
    ++scan_->counters[Counter::Batches];
    jobs_.add(extractor, std::move(batch));
  }
}

PieceContents DeviceScan::describe(const Offer& offer) {
  jobs_.settle();
  return connection_->ask<PieceContents>(DescribePiece{window_.handle(offer)});
}

Extractor& DeviceScan::extractor_for(const ColumnSet& columns) {
  if (extractor_ && columns == extracted_columns_) return *extractor_;
  std::vector<ColumnSource> sources;
  for (size_t index = 0; index < scan_->lowered.columns.size(); ++index) {
    if (columns[index]) sources.push_back(scan_->lowered.columns[index]);
  }
  extractor_.reset();
  MemoryContextReset(memory_);
  const pg::MemoryScope scope(memory_);
  extracted_columns_ = columns;
  return extractor_.emplace(RelationGetDescr(scan_->heap.relation), sources);
}

bool request_build(Connection& connection, const OpenScan& scan) {
  connection.send(OpenScan{.device = scan.device,
                           .shape = scan.shape,
                           .source = scan.source,
                           .pipeline = scan.pipeline,
                           .fingerprint = scan.fingerprint,
                           .role = GetSessionUserId(),
                           .will_wait = scan.wait_for_build});
  connection.send(CloseScan{});
  return connection.receive<ProgramState>().ready;
}

void DeviceScan::free_memory() {
  extractor_.reset();
  if (memory_ != nullptr) MemoryContextDelete(std::exchange(memory_, nullptr));
}

void DeviceScan::close() {
  free_memory();
  if (is_asking_) return;  // the connection is of no use to another scan
  jobs_.settle();
  connection_->send(CloseScan{});
  recycle(std::move(connection_));
}

}  // namespace offload
