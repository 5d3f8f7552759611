#include "server/exec/table_feed.h"

#include <algorithm>

#include "server/cache/admission.h"
#include "server/service/require.h"

namespace offload {

void JobTasks::add_rows(uint32_t begin, uint32_t end) {
  for (uint32_t row = begin; row < end; row += rows_per_task) {
    tasks.push_back({static_cast<uint32_t>(batches.size() - 1), row,
                     std::min(end, row + rows_per_task), static_cast<uint32_t>(chunks.size())});
  }
}

TableFeed::~TableFeed() {
  if (buffer_) device_.stream_buffers().give_back(std::move(buffer_));
}

void TableFeed::add_table(const AddTable& request) {
  const std::optional<CachedTable>& table = request.table;
  require(!table || table->columns.size() <= ColumnSet().size(), "The scan has too many columns.");
  require(request.number < kMaxScanTables, "The scan has too many tables.");
  tables_.push_back(
      {table ? std::optional(device_.residency().open(*table)) : std::nullopt, request.number});
}

void TableFeed::forget_tables() {
  pins_ = {};
  tables_.clear();
}

const StreamBuffer& TableFeed::lease_buffer(uint64_t last_id) {
  if (!buffer_) buffer_ = device_.stream_buffers().take(last_id);
  return *buffer_;
}

Offers TableFeed::find_resident(const FindResident& request) {
  if (!request.keeps_earlier) pins_ = {};
  tables_of_row_groups_.resize(pins_.row_groups.size());
  tables_of_segment_ranges_.resize(pins_.segment_ranges.size());
  const uint32_t last = tables_.size() - 1;
  Offers found = device_.residency().find(table(last), request, pins_);
  tables_of_row_groups_.resize(pins_.row_groups.size(), last);
  tables_of_segment_ranges_.resize(pins_.segment_ranges.size(), last);
  return found;
}

const TableUse& TableFeed::table(uint32_t index) const {
  require(index < tables_.size() && tables_[index].use, "The scan does not use the cache.");
  return tables_[index].use.value();
}

const RowGroup& TableFeed::pinned(RowGroupHandle handle) const {
  require(handle < pins_.row_groups.size(), "The row group was not offered.");
  return *pins_.row_groups[handle];
}

std::span<std::byte> TableFeed::streamed_by(const RunJob& job) const {
  size_t begin = kStreamBufferBytes;
  size_t end = 0;
  for (const Batch& batch : job.batches) {
    for (const StreamedChunk& chunk : batch.chunks) {
      begin = std::min<size_t>(begin, chunk.offset);
      end = std::max(end, size_t{chunk.offset} + chunk.summary.bytes);
    }
  }
  if (begin >= end) return {};
  require(end <= kStreamBufferBytes, "A chunk lies outside the stream buffer.");
  require(buffer_ != nullptr, "The scan has no stream buffer.");
  return buffer_->bytes().subspan(begin, end - begin);
}

size_t TableFeed::stream_begin(const RunJob& job) const {
  const std::span<std::byte> streamed = streamed_by(job);
  return streamed.empty() ? 0 : streamed.data() - buffer_->bytes().data();
}

void TableFeed::add_tasks(const RunJob& job, JobTasks& work) const {
  work.rows.resize(tables_.size());
  for (const SegmentRangeUse& use : job.segment_ranges) add_resident(work, use);
  for (const RowGroupUse& use : job.row_groups) add_resident(work, use);
  const size_t begin = stream_begin(job);
  for (const Batch& batch : job.batches) add_streamed(work, batch, begin);
}

std::optional<std::vector<uint64_t>> TableFeed::version_of(const RunJob& job) const {
  if (!job.batches.empty() || !job.row_groups.empty()) return std::nullopt;
  std::vector<uint64_t> version;
  for (const SegmentRangeUse& use : job.segment_ranges) {
    const HeldSegmentRange& range = pins_.segment_ranges[use.segment_range];
    if (range.is_out_of_range) continue;
    version.insert(version.end(), {range.view.directory->serial(), range.first_position + use.begin,
                                   range.first_position + use.end,
                                   tables_[tables_of_segment_ranges_[use.segment_range]].number});
    // Within one directory, the address of a column's chunks tells the column.
    for (const auto& chunks : range.view.columns)
      version.push_back(reinterpret_cast<uintptr_t>(chunks.data()));
  }
  return version;
}

std::vector<std::weak_ptr<const void>> TableFeed::directories_of(const RunJob& job) const {
  std::vector<std::weak_ptr<const void>> directories;
  directories.reserve(job.segment_ranges.size());
  for (const SegmentRangeUse& use : job.segment_ranges)
    directories.emplace_back(pins_.segment_ranges[use.segment_range].view.directory);
  return directories;
}

bool TableFeed::update_cache(RunJob& job, const std::function<CommandQueue&()>& queue) {
  std::optional<Admission> admission;
  for (Batch& batch : job.batches) {
    if (batch.role == BatchRole::Transient) continue;
    if (!admission)
      admission.emplace(device_.residency(), queue(), streamed_by(job), stream_begin(job));
    admission->add(table(batch.table),
                   batch.role == BatchRole::MoreColumns ? &pinned(batch.row_group) : nullptr,
                   batch);
  }
  if (admission) admission->finish();
  return !admission || !admission->was_refused();
}

// Tasks leave out the rows of pages that are not live, so a kernel need not know of them.
void TableFeed::add_row_group(JobTasks& work, uint32_t index, const RowGroup& row_group,
                              const PageSet& live) const {
  work.batches.push_back({{row_group.rows, &row_group.rows->layout}, tables_[index].number});
  row_group.rows->for_each_span(live, [&](uint32_t begin, uint32_t end) {
    work.rows[index] += end - begin;
    work.add_rows(begin, end);
  });
}

void TableFeed::add_resident(JobTasks& work, const RowGroupUse& use) const {
  const RowGroup& row_group = pinned(use.row_group);
  const uint32_t index = tables_of_row_groups_[use.row_group];
  if (use.is_skipped) {
    work.rows[index] += row_group.rows->rows_in(use.pages);
    return;
  }
  add_row_group(work, index, row_group, use.pages);
  for (const auto& column : table(index).columns) {
    const ResidentChunk* chunk = row_group.find(column.get());
    require(chunk != nullptr, "The row group lacks a column.");
    work.chunks.push_back(chunk->place);
  }
}

void TableFeed::add_resident(JobTasks& work, const SegmentRangeUse& use) const {
  require(use.segment_range < pins_.segment_ranges.size() &&
              use.end <= pins_.segment_ranges[use.segment_range].segments,
          "The segment range was not offered.");
  const HeldSegmentRange& segment_range = pins_.segment_ranges[use.segment_range];
  const std::shared_ptr<const SegmentDirectory>& directory = segment_range.view.directory;
  const uint32_t index = tables_of_segment_ranges_[use.segment_range];
  for (uint32_t position = use.begin; position < use.end; ++position) {
    const SegmentDirectory::Segment& segment =
        directory->segment(segment_range.first_position + position);
    work.rows[index] += segment.rows;
    if (segment_range.is_out_of_range) continue;
    for (uint32_t row_group = segment.first_row_group; row_group < segment.end_row_group;
         ++row_group) {
      work.batches.push_back(
          {{directory, &directory->rows(row_group).layout}, tables_[index].number});
      for (const auto& [begin, end] : directory->live_rows(row_group)) work.add_rows(begin, end);
      for (const auto& chunks : segment_range.view.columns)
        work.chunks.push_back(chunks[row_group].place);
    }
  }
}

void TableFeed::add_streamed(JobTasks& work, const Batch& batch, size_t stream_begin) const {
  require(batch.layout.is_consistent(), "A batch's pages do not add up.");
  require(batch.table < tables_.size(), "A batch has no table.");
  const auto place = [&](size_t index) {
    return ChunkPlace{chunk_address(0, batch.chunks.at(index).offset - stream_begin)};
  };
  if (batch.role != BatchRole::MoreColumns) {
    work.batches.push_back(
        {std::make_shared<PageLayout>(batch.layout), tables_[batch.table].number});
    work.rows[batch.table] += batch.layout.rows();
    work.add_rows(0, batch.layout.rows());
    for (size_t index = 0; index < batch.chunks.size(); ++index)
      work.chunks.push_back(place(index));
    return;
  }

  const RowGroup& row_group = pinned(batch.row_group);
  require(batch.layout.rows() == row_group.rows->row_count,
          "New columns differ in length from their row group.");
  add_row_group(work, batch.table, row_group, batch.pages);
  size_t streamed = 0;
  for (const auto& column : table(batch.table).columns) {
    const ResidentChunk* chunk = row_group.find(column.get());
    work.chunks.push_back(chunk != nullptr ? chunk->place : place(streamed++));
  }
}

}  // namespace offload
