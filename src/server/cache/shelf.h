#pragma once

#include <map>
#include <span>
#include <vector>

#include "server/cache/piece.h"

namespace offload {

// What a scan needs of some neighbouring segments' pieces, in flat arrays. Following the pieces'
// own pointers takes longer than a GPU takes to scan them. It never changes, and pins its pieces.
class Shelf {
 public:
  static constexpr uint32_t kSegments = 32;

  struct Segment {
    uint64_t map_lsn = 0;
    // Its pieces have that LSN, and just the first this many pages. Otherwise this is 0.
    uint32_t pages = 0;
    uint32_t rows = 0;
    uint32_t first_piece = 0;
    uint32_t end_piece = 0;
  };

  struct RowSpan {
    uint32_t begin;
    uint32_t end;
  };

  // Of one piece and one column.
  struct Chunk {
    uint64_t address = 0;  // 0 if the piece lacks the column
    IntegerRange range;
  };

  // Takes the next segment.
  void add(const std::vector<PieceVersion>& pieces);

  [[nodiscard]] const Segment& segment(uint32_t position) const { return segments_.at(position); }
  [[nodiscard]] const PageLayout& layout(uint32_t piece) const { return *pieces_[piece].layout; }
  [[nodiscard]] std::span<const RowSpan> live_rows(uint32_t piece) const {
    return std::span(spans_).subspan(pieces_[piece].first_span, pieces_[piece].spans);
  }
  // By piece. The last pieces are left out if they lack it.
  [[nodiscard]] std::span<const Chunk> column(const ColumnHistory* column) const;

 private:
  struct HeldPiece {
    PieceVersion pin;
    const PageLayout* layout;
    uint32_t first_span;
    uint32_t spans;
  };

  std::vector<Segment> segments_;
  std::vector<HeldPiece> pieces_;
  std::vector<RowSpan> spans_;
  std::map<const ColumnHistory*, std::vector<Chunk>> columns_;
};

// A shelf with the columns of one scan.
struct ShelfView {
  enum class Fit : uint8_t { None, OutOfRange, InRange };

  // Whether the segment can be part of a stretch, if its map has this LSN and the first `pages`.
  [[nodiscard]] Fit fit(uint32_t position, uint64_t map_lsn, uint32_t pages,
                        const std::vector<ColumnRange>& ranges) const;

  std::shared_ptr<const Shelf> shelf;
  std::vector<std::span<const Shelf::Chunk>> columns;
};

// The server's side of a Stretch, which lies on one shelf.
struct HeldStretch {
  ShelfView view;
  uint32_t first_position;
  uint32_t segments;
  bool is_out_of_range;
};

}  // namespace offload
