#include "server/cache/segment_directory.h"

namespace offload {

void SegmentDirectory::add(const std::vector<RowGroupVersion>& row_groups) {
  Segment& segment = segments_.emplace_back();
  PageSet kept;
  for (const RowGroupVersion& row_group : row_groups) {
    // A scan must come upon a row group that is mostly dead, so that it is read again.
    if (row_group->is_mostly_dead()) return;
    kept = kept | row_group->kept;
  }
  segment.pages = kept.size_as_prefix();
  if (segment.pages == 0) return;

  segment.first_row_group = row_groups_.size();
  for (const RowGroupVersion& row_group : row_groups) {
    segment.newest_writer = std::max(segment.newest_writer, row_group->rows->newest_writer);
    const uint32_t first_span = spans_.size();
    row_group->rows->for_each_span(row_group->kept, [&](uint32_t begin, uint32_t end) {
      spans_.push_back({begin, end});
      segment.rows += end - begin;
    });
    row_groups_.push_back({row_group, row_group->rows.get(), first_span,
                           static_cast<uint32_t>(spans_.size() - first_span)});
    for (const ResidentChunk& chunk : row_group->chunks) {
      auto& [chunks, present] = columns_[chunk.column.get()];
      present += chunks.size() < row_groups_.size() ? 1 : 0;
      chunks.resize(row_groups_.size());
      chunks.back() = {chunk.place, chunk.range};
    }
  }
  segment.end_row_group = row_groups_.size();
}

std::span<const SegmentDirectory::Chunk> SegmentDirectory::column(
    const ColumnHistory* column) const {
  const auto found = columns_.find(column);
  return found == columns_.end() ? std::span<const Chunk>() : found->second.chunks;
}

bool SegmentDirectory::is_in_all_row_groups(const ColumnHistory* column) const {
  const auto found = columns_.find(column);
  return found != columns_.end() && found->second.present == row_groups_.size();
}

DirectoryView::Fit DirectoryView::fit(uint32_t position, const UnseenWriters& snapshot,
                                      const std::vector<ColumnRange>& ranges) const {
  const SegmentDirectory::Segment& segment = directory->segment(position);
  Fit all = Fit::None;
  for (uint32_t row_group = segment.first_row_group; row_group < segment.end_row_group;
       ++row_group) {
    if (segment.newest_writer >= snapshot.first() &&
        directory->rows(row_group).newest_writer >=
            directory->rows(row_group).first_unseen_by(snapshot))
      return Fit::None;
    const auto is_present = [&](std::span<const SegmentDirectory::Chunk> chunks) {
      return row_group < chunks.size() && chunks[row_group].place.address != 0;
    };
    Fit own = Fit::InRange;
    for (const auto& [column, range] : ranges) {
      if (is_present(columns.at(column)) && columns[column][row_group].range.rules_out(range))
        own = Fit::OutOfRange;
    }
    // A row group that is skipped never gets the other columns.
    if (own == Fit::InRange && !has_all_chunks && !std::ranges::all_of(columns, is_present))
      return Fit::None;
    if (all != Fit::None && all != own) return Fit::None;
    all = own;
  }
  return all;
}

}  // namespace offload
