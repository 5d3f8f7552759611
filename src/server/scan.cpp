#include "server/scan.h"

#include <algorithm>

#include "server/matches.h"

namespace offload {
namespace {

void require(bool condition, const char* detail) {
  if (condition) return;
  throw DeviceError(
      {sqlstate::kProtocolViolation, "invalid request to the compute server", detail});
}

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
  Launch launch;
  std::vector<const PageLayout*> layouts;
  uint64_t rows = 0;

  // These two start a batch, whose chunks' addresses are to follow.
  void add_batch(const PageLayout& layout) {
    layouts.push_back(&layout);
    add_tasks(0, layout.rows());
  }

  // Tasks leave out the rows of pages that are not live, so a kernel need not know of them.
  void add_piece(const PieceRows& piece, const PageSet& live) {
    layouts.push_back(&piece.contents.layout);
    uint32_t begin = 0;
    piece.for_each_page_outside(live, [&](const LayoutPage& page) {
      add_tasks(std::exchange(begin, page.first_row + page.rows), page.first_row);
    });
    add_tasks(begin, piece.row_count);
  }

  void add_tasks(uint32_t begin, uint32_t end) {
    rows += end - begin;
    for (uint32_t row = begin; row < end; row += rows_per_task) {
      launch.tasks.push_back({static_cast<uint32_t>(layouts.size() - 1), row,
                              std::min(end, row + rows_per_task),
                              static_cast<uint32_t>(launch.addresses.size())});
    }
  }
};

Scan::Scan(Device& device, const OpenScan& request) : device_(device) {
  if (!request.source.empty())
    program_ = device.programs().get(request.source, request.shape, request.groups);
  if (request.groups.words != 0)
    sizing_.emplace(request.groups, request.expected_groups, request.shape,
                    device.info().compute_units);
  if (request.table) {
    require(request.table->columns.size() <= ColumnSet().size(), "The scan has too many columns.");
    table_ = device.residency().open(*request.table);
  }
}

Scan::~Scan() {
  if (buffer_) device_.stream_buffers().give_back(std::move(buffer_));
}

bool Scan::is_ready(bool wait) {
  if (!program_.valid() || kernels_) return true;
  if (!wait && program_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  kernels_.emplace(program_.get());
  return true;
}

const StreamBuffer& Scan::lease_buffer(uint64_t last_id) {
  if (!buffer_) buffer_ = device_.stream_buffers().take(last_id);
  return *buffer_;
}

Offers Scan::find_resident(const FindResident& request) {
  return device_.residency().find(table(), request, pinned_);
}

const TableUse& Scan::table() const {
  require(table_.has_value(), "The scan does not use the cache.");
  return table_.value();
}

const Piece& Scan::pinned(PieceHandle handle) const {
  require(handle < pinned_.size(), "The piece was not offered.");
  return *pinned_[handle];
}

JobResult Scan::run(RunJob job) {
  require(is_ready(false), "The kernel is not built.");
  const auto [begin, end] = streamed_extent(job);
  require(begin == end || buffer_, "The scan has no stream buffer.");
  for (const Confirmation& confirmation : job.confirmations) confirm(confirmation);

  Work work{task_rows(program_.valid() ? program_.get().shape : KernelShape::Cpu)};
  for (const PieceUse& use : job.pieces) add_resident(work, use);
  for (const Batch& batch : job.batches) add_streamed(work, batch, begin);
  work.launch.arguments = job.arguments;
  work.launch.memories = device_.residency().buffers();

  Device::LaneLease lane = device_.lease_lane();
  lane->stream(begin == end ? std::span<std::byte>()
                            : buffer_->bytes().subspan(begin, end - begin));
  LaunchResult launched = launch(*lane, work);
  for (Batch& batch : job.batches) {
    if (batch.role != BatchRole::Transient) keep(*lane, batch, begin);
  }
  const uint64_t transfer_ns = lane->transfer_ns();
  lane.reset();
  return {locate_matches(std::move(launched.entries), work.layouts), work.rows, transfer_ns,
          launched.kernel_ns, std::move(launched.groups)};
}

LaunchResult Scan::launch(Lane& lane, Work& work) {
  if (!kernels_ || work.launch.tasks.empty()) return {};
  if (!sizing_) return lane.run(*kernels_, work.launch);
  for (uint64_t wasted_ns = 0;;) {
    work.launch.tables = sizing_->for_launch(work.rows, work.launch.tasks.size());
    LaunchResult result = lane.run(*kernels_, work.launch);
    wasted_ns = result.kernel_ns += wasted_ns;
    if (!result.has_overflowed || !sizing_->grow_past(work.launch.tables)) return result;
  }
}

void Scan::confirm(const Confirmation& confirmation) {
  device_.residency().edit(table(), *pinned(confirmation.piece).rows, [&](Piece& piece) {
    if (confirmation.map_lsn < piece.map_lsn) return;
    piece.map_lsn = confirmation.map_lsn;
    piece.kept = piece.kept & confirmation.pages;
  });
}

void Scan::add_resident(Work& work, const PieceUse& use) const {
  const Piece& piece = pinned(use.piece);
  if (use.is_skipped) {
    work.rows += piece.rows->rows_in(use.pages);
    return;
  }
  work.add_piece(*piece.rows, use.pages);
  for (const auto& column : table().columns) {
    const ResidentChunk* chunk = piece.find(column.get());
    require(chunk != nullptr, "The piece lacks a column.");
    work.launch.addresses.push_back(chunk->address);
  }
}

void Scan::add_streamed(Work& work, const Batch& batch, size_t stream_begin) const {
  require(batch.layout.is_consistent(), "A batch's pages do not add up.");
  const auto address = [&](size_t index) {
    return chunk_address(0, batch.chunks.at(index).offset - stream_begin);
  };
  if (batch.role != BatchRole::MoreColumns) {
    work.add_batch(batch.layout);
    for (size_t index = 0; index < batch.chunks.size(); ++index)
      work.launch.addresses.push_back(address(index));
    return;
  }
  const Piece& piece = pinned(batch.piece);
  const PieceRows& rows = *piece.rows;
  require(batch.layout.rows() == rows.row_count, "New columns differ in length from their piece.");
  work.add_piece(rows, batch.kept.all_visible);
  size_t streamed = 0;
  for (const auto& column : table().columns) {
    const ResidentChunk* chunk = piece.find(column.get());
    work.launch.addresses.push_back(chunk != nullptr ? chunk->address : address(streamed++));
  }
}

// A chunk is published only once it is in place. Failing to keep it does not fail the query.
void Scan::keep(Lane& lane, Batch& batch, size_t stream_begin) {
  const Piece* extended = batch.role == BatchRole::MoreColumns ? &pinned(batch.piece) : nullptr;
  if (batch.kept.all_visible.empty()) return;
  std::vector<size_t> sizes;
  sizes.reserve(batch.chunks.size());
  for (const StreamedChunk& chunk : batch.chunks) sizes.push_back(align_chunk(chunk.summary.bytes));

  std::vector<ResidentChunk> chunks;
  try {
    const auto memories = device_.residency().admit(table(), sizes);
    if (memories.empty()) return;
    std::vector<Lane::Copy> copies;
    for (const auto& column : table().columns) {
      if (extended != nullptr && extended->find(column.get()) != nullptr) continue;
      const StreamedChunk& chunk = batch.chunks.at(chunks.size());
      const Allocation& memory = *memories[chunks.size()];
      copies.push_back({chunk.offset - stream_begin, chunk.summary.bytes, &memory.slab().buffer(),
                        memory.offset()});
      chunks.push_back({column, memories[chunks.size()],
                        chunk_address(memory.slab().memory(), memory.offset()),
                        chunk.summary.range});
    }
    lane.copy_from_stream(copies);
  } catch (const cl::Error& error) {
    if (!is_out_of_memory(error)) throw;
    return;
  }

  if (extended == nullptr) {
    require(batch.page_lsns.size() == batch.layout.pages.size(), "A page has no LSN.");
    auto rows = std::make_shared<const PieceRows>(
        batch.kept.first_block, PieceContents{batch.layout, std::move(batch.page_lsns)});
    const PageSet kept = batch.kept.all_visible & rows->pages;
    return device_.residency().add(table(),
                                   {std::move(rows), batch.kept.map_lsn, kept, std::move(chunks)});
  }
  device_.residency().edit(table(), *extended->rows, [&](Piece& piece) {
    piece.kept = piece.kept & batch.kept.all_visible;
    for (const ResidentChunk& chunk : chunks) {
      if (piece.find(chunk.column.get()) == nullptr) piece.chunks.push_back(chunk);
    }
  });
}

}  // namespace offload
