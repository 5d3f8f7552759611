#include "server/cache/shelf.h"

namespace offload {

void Shelf::add(const std::vector<PieceVersion>& pieces) {
  Segment& segment = segments_.emplace_back();
  PageSet kept;
  for (const PieceVersion& piece : pieces) {
    // A scan must come upon a piece that is mostly dead, so that it is read again.
    if (piece->map_lsn != pieces.front()->map_lsn || piece->is_mostly_dead()) return;
    kept = kept | piece->kept;
  }
  segment.pages = kept.size_as_prefix();
  if (segment.pages == 0) return;

  segment.map_lsn = pieces.front()->map_lsn;
  segment.first_piece = pieces_.size();
  for (const PieceVersion& piece : pieces) {
    const uint32_t first_span = spans_.size();
    piece->rows->for_each_span(piece->kept, [&](uint32_t begin, uint32_t end) {
      spans_.push_back({begin, end});
      segment.rows += end - begin;
    });
    pieces_.push_back({piece, &piece->rows->contents.layout, first_span,
                       static_cast<uint32_t>(spans_.size() - first_span)});
    for (const ResidentChunk& chunk : piece->chunks) {
      std::vector<Chunk>& chunks = columns_[chunk.column.get()];
      chunks.resize(pieces_.size());
      chunks.back() = {chunk.address, chunk.range};
    }
  }
  segment.end_piece = pieces_.size();
}

std::span<const Shelf::Chunk> Shelf::column(const ColumnHistory* column) const {
  const auto found = columns_.find(column);
  return found == columns_.end() ? std::span<const Chunk>() : found->second;
}

ShelfView::Fit ShelfView::fit(uint32_t position, uint64_t map_lsn, uint32_t pages,
                              const std::vector<ColumnRange>& ranges) const {
  const Shelf::Segment& segment = shelf->segment(position);
  if (segment.map_lsn != map_lsn || segment.pages != pages) return Fit::None;
  Fit all = Fit::None;
  for (uint32_t piece = segment.first_piece; piece < segment.end_piece; ++piece) {
    for (const std::span<const Shelf::Chunk> chunks : columns) {
      if (piece >= chunks.size() || chunks[piece].address == 0) return Fit::None;
    }
    Fit own = Fit::InRange;
    for (const auto& [column, range] : ranges) {
      if (!columns.at(column)[piece].range.overlaps(range)) own = Fit::OutOfRange;
    }
    if (all != Fit::None && all != own) return Fit::None;
    all = own;
  }
  return all;
}

}  // namespace offload
