#include "server/exec/scan.h"

#include <algorithm>
#include <numeric>

#include "server/exec/matches.h"
#include "server/service/require.h"

namespace offload {
namespace {

constexpr size_t kBytesToKnowPage = sizeof(LayoutPage) + sizeof(uint64_t);  // with its LSN
// Under `auto`, many scans may come and go during one build.
constexpr std::chrono::milliseconds kHangUpCheck(20);

// The part of the stream buffer that a job's chunks lie in.
std::pair<size_t, size_t> streamed_extent(const RunJob& job) {
  size_t begin = kStreamBufferBytes;
  size_t end = 0;
  for (const Batch& batch : job.batches) {
    for (const StreamedChunk& chunk : batch.chunks) {
      begin = std::min<size_t>(begin, chunk.offset);
      end = std::max(end, size_t{chunk.offset} + chunk.summary.bytes);
    }
  }
  require(end <= kStreamBufferBytes, "A chunk lies outside the stream buffer.");
  return {std::min(begin, end), end};
}

}  // namespace

// A launch in the making.
struct Scan::Work {
  uint32_t rows_per_task;
  std::vector<uint64_t> rows;  // of each table
  uint32_t table = 0;          // of the batch being added
  std::vector<Task> tasks;
  std::vector<uint64_t> addresses;
  std::vector<const PageLayout*> layouts;

  // These two start a batch, whose chunks' addresses are to follow.
  void add_batch(const PageLayout& layout) {
    layouts.push_back(&layout);
    add_tasks(0, layout.rows());
  }

  // Tasks leave out the rows of pages that are not live, so a kernel need not know of them.
  void add_piece(const PieceRows& piece, const PageSet& live) {
    layouts.push_back(&piece.contents.layout);
    piece.for_each_span(live, [&](uint32_t begin, uint32_t end) { add_tasks(begin, end); });
  }

  void add_tasks(uint32_t begin, uint32_t end) {
    rows.at(table) += end - begin;
    for (uint32_t row = begin; row < end; row += rows_per_task) {
      tasks.push_back({static_cast<uint32_t>(layouts.size() - 1), row,
                       std::min(end, row + rows_per_task),
                       static_cast<uint32_t>(addresses.size())});
    }
  }
};

Scan::Scan(Device& device, OpenScan request, std::function<bool()> is_abandoned)
    : device_(device), request_(std::move(request)), is_abandoned_(std::move(is_abandoned)) {
  require(request_.pipeline.joins <= kMaxJoins, "The scan has too many joins.");
  add_table(request_.table);
  if (has_kernel()) ++tallies().row().open_scans;
}

Scan::~Scan() {
  if (has_kernel()) --tallies().row().open_scans;
  if (buffer_) device_.stream_buffers().give_back(std::move(buffer_));
}

ProgramState Scan::program_state(bool wait) {
  if (!has_kernel())
    return request_.fingerprint == 0 ? ProgramState{true} : device_.programs().look_up(request_);
  if (!program_.valid() || program_.is_dropped())
    std::tie(program_, claim_) = device_.programs().get(request_);
  const bool was_built = program_.is_finished() && !program_.is_dropped();
  // A request that only starts a build has no statement.
  if (!std::exchange(has_waited_, true) && request_.statement != 0 && (was_built || !wait))
    tallies().add(was_built ? Tally::ProgramHits : Tally::NotBuilt);
  if (!wait && !was_built) return {false};
  while (!program_.wait_for(kHangUpCheck)) {
    if (is_abandoned_()) return {false};
  }
  if (program_.is_dropped()) return {false};
  program_.get();
  return {true};
}

void Scan::add_table(const std::optional<CachedTable>& table) {
  require(!table || table->columns.size() <= ColumnSet().size(), "The scan has too many columns.");
  require(!table || table->segment_blocks > 0, "The table's segments are empty.");
  tables_.push_back(table ? std::optional(device_.residency().open(*table)) : std::nullopt);
}

const StreamBuffer& Scan::lease_buffer(uint64_t last_id) {
  if (!buffer_) buffer_ = device_.stream_buffers().take(last_id);
  return *buffer_;
}

Offers Scan::find_resident(const FindResident& request) {
  if (!request.keeps_earlier) {
    pins_ = {};
    tables_of_pieces_.clear();
    tables_of_stretches_.clear();
  }
  const uint32_t last = tables_.size() - 1;
  Offers found = device_.residency().find(table(last), request, pins_);
  tables_of_pieces_.resize(pins_.pieces.size(), last);
  tables_of_stretches_.resize(pins_.stretches.size(), last);
  return found;
}

const TableUse& Scan::table(uint32_t index) const {
  require(index < tables_.size() && tables_[index], "The scan does not use the cache.");
  return tables_[index].value();
}

const Piece& Scan::pinned(PieceHandle handle) const {
  require(handle < pins_.pieces.size(), "The piece was not offered.");
  return *pins_.pieces[handle];
}

JobResult Scan::run(RunJob job) {
  require(!has_kernel() || program_.is_finished(), "The kernel is not built.");
  const auto [begin, end] = streamed_extent(job);
  require(begin == end || buffer_, "The scan has no stream buffer.");
  for (const Confirmation& confirmation : job.confirmations) confirm(confirmation);

  if (is_too_large_) return {.is_too_large = true};
  if (program_.valid() && !runner_) runner_.emplace(device_, request_, program_.get());

  Work work{task_rows(program_.valid() ? program_.get().shape : KernelShape::Cpu),
            std::vector<uint64_t>(tables_.size())};
  for (const StretchUse& use : job.stretches) add_resident(work, use);
  for (const PieceUse& use : job.pieces) add_resident(work, use);
  for (const Batch& batch : job.batches) add_streamed(work, batch, begin);
  JobState state{job, work.layouts, {}, {.rows = work.rows}};

  JobLane lane(
      device_, is_abandoned_, served_ns_,
      begin == end ? std::span<std::byte>() : buffer_->bytes().subspan(begin, end - begin));
  try {
    if (runner_)
      runner_->run(lane, std::move(work.tasks),
                   {.addresses = work.addresses, .memories = device_.residency().buffers()}, state);
  } catch (const TooLarge&) {
    is_too_large_ = true;
    tallies().add(Tally::OutOfMemory);
  }
  for (Batch& batch : job.batches) {
    if (batch.role != BatchRole::Transient) keep(lane.lane(), batch, begin);
  }
  const Lane::Times times = lane.release();
  served_ns_ = lane.served_ns();
  if (is_too_large_) return {.is_too_large = true};

  state.result.transfer_ns = times.transfer_ns;
  state.result.kernel_ns = times.kernel_ns;
  state.result.matches = locate_matches(std::move(state.entries), work.layouts);
  count(state.result, end - begin);
  return std::move(state.result);
}

void Scan::count(const JobResult& result, size_t streamed_bytes) const {
  uint64_t rechecks = 0;
  for (const MatchGroup& group : result.matches) rechecks += std::popcount(group.rechecks);
  tallies().add(Tally::Rechecks, rechecks);
  tallies().add(Tally::Rows, std::accumulate(result.rows.begin(), result.rows.end(), uint64_t{0}));
  tallies().add(Tally::BytesIn, streamed_bytes);
  tallies().add(Tally::BytesOut, std::span(result.matches).size_bytes() +
                                     std::span(result.words).size_bytes() + result.heap.size());
  tallies().add(Tally::KernelNs, result.kernel_ns);
}

void Scan::confirm(const Confirmation& confirmation) {
  const PieceRows& rows = *pinned(confirmation.piece).rows;
  device_.residency().edit(table(tables_of_pieces_[confirmation.piece]), rows, [&](Piece& piece) {
    if (confirmation.map_lsn < piece.map_lsn) return;
    piece.map_lsn = confirmation.map_lsn;
    piece.kept = piece.kept & confirmation.pages;
  });
}

void Scan::add_resident(Work& work, const PieceUse& use) const {
  const Piece& piece = pinned(use.piece);
  work.table = tables_of_pieces_[use.piece];
  if (use.is_skipped) {
    work.rows[work.table] += piece.rows->rows_in(use.pages);
    return;
  }
  work.add_piece(*piece.rows, use.pages);
  for (const auto& column : table(work.table).columns) {
    const ResidentChunk* chunk = piece.find(column.get());
    require(chunk != nullptr, "The piece lacks a column.");
    work.addresses.push_back(chunk->address);
  }
}

void Scan::add_resident(Work& work, const StretchUse& use) const {
  require(use.stretch < pins_.stretches.size() && use.end <= pins_.stretches[use.stretch].segments,
          "The stretch was not offered.");
  const HeldStretch& stretch = pins_.stretches[use.stretch];
  const Shelf& shelf = *stretch.view.shelf;
  work.table = tables_of_stretches_[use.stretch];
  for (uint32_t index = use.begin; index < use.end; ++index) {
    const Shelf::Segment& segment = shelf.segment(stretch.first_position + index);
    if (stretch.is_out_of_range) {
      work.rows[work.table] += segment.rows;
      continue;
    }
    for (uint32_t piece = segment.first_piece; piece < segment.end_piece; ++piece) {
      work.layouts.push_back(&shelf.layout(piece));
      for (const auto& [begin, end] : shelf.live_rows(piece)) work.add_tasks(begin, end);
      for (const auto& chunks : stretch.view.columns)
        work.addresses.push_back(chunks[piece].address);
    }
  }
}

void Scan::add_streamed(Work& work, const Batch& batch, size_t stream_begin) const {
  require(batch.layout.is_consistent(), "A batch's pages do not add up.");
  work.table = batch.table;
  const auto address = [&](size_t index) {
    return chunk_address(0, batch.chunks.at(index).offset - stream_begin);
  };
  if (batch.role != BatchRole::MoreColumns) {
    work.add_batch(batch.layout);
    for (size_t index = 0; index < batch.chunks.size(); ++index)
      work.addresses.push_back(address(index));
    return;
  }
  const Piece& piece = pinned(batch.piece);
  const PieceRows& rows = *piece.rows;
  require(batch.layout.rows() == rows.row_count, "New columns differ in length from their piece.");
  work.add_piece(rows, batch.kept.all_visible);
  size_t streamed = 0;
  for (const auto& column : table(batch.table).columns) {
    const ResidentChunk* chunk = piece.find(column.get());
    work.addresses.push_back(chunk != nullptr ? chunk->address : address(streamed++));
  }
}

// A chunk is published only once it is in place. Failing to keep it does not fail the query.
void Scan::keep(Lane& lane, Batch& batch, size_t stream_begin) {
  const Piece* extended = batch.role == BatchRole::MoreColumns ? &pinned(batch.piece) : nullptr;
  if (batch.kept.all_visible.empty()) return;
  const TableUse& use = table(batch.table);
  std::vector<size_t> sizes;
  sizes.reserve(batch.chunks.size());
  for (const StreamedChunk& chunk : batch.chunks) sizes.push_back(align_chunk(chunk.summary.bytes));
  if (use.stand_in) sizes.push_back(align_chunk(batch.layout.pages.size() * kBytesToKnowPage));

  std::vector<ResidentChunk> chunks;
  try {
    const auto memories = device_.residency().admit(use, sizes);
    if (memories.empty()) return;
    for (const auto& column : use.columns) {
      if (extended != nullptr && extended->find(column.get()) != nullptr) continue;
      const StreamedChunk& chunk = batch.chunks.at(chunks.size());
      const Allocation& memory = *memories[chunks.size()];
      lane.copy(lane.streamed(), chunk.offset - stream_begin, memory.slab().buffer(),
                memory.offset(), chunk.summary.bytes);
      chunks.push_back({column, memories[chunks.size()],
                        chunk_address(memory.slab().memory(), memory.offset()),
                        chunk.summary.range});
    }
    if (use.stand_in) chunks.push_back({use.stand_in, memories.back()});
    lane.finish();
  } catch (const cl::Error& error) {
    if (!is_out_of_memory(error)) throw;
    return;
  }

  if (extended == nullptr) {
    require(batch.page_lsns.size() == batch.layout.pages.size(), "A page has no LSN.");
    auto rows = std::make_shared<const PieceRows>(
        batch.kept.first_block, PieceContents{batch.layout, std::move(batch.page_lsns)});
    const PageSet kept = batch.kept.all_visible & rows->pages;
    return device_.residency().add(use,
                                   {std::move(rows), batch.kept.map_lsn, kept, std::move(chunks)});
  }
  device_.residency().edit(use, *extended->rows, [&](Piece& piece) {
    piece.kept = piece.kept & batch.kept.all_visible;
    for (const ResidentChunk& chunk : chunks) {
      if (piece.find(chunk.column.get()) == nullptr) piece.chunks.push_back(chunk);
    }
  });
}

}  // namespace offload
