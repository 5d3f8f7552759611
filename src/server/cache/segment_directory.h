#pragma once

#include <atomic>
#include <map>
#include <span>
#include <vector>

#include "server/cache/row_group.h"

namespace offload {

// What a scan needs of some neighbouring segments' row groups, in flat arrays. Following the row
// groups' own pointers takes longer than a GPU takes to scan them. It never changes, and pins its
// row groups.
class SegmentDirectory {
 public:
  static constexpr uint32_t kSegments = 32;

  struct Segment {
    uint64_t newest_writer = 0;
    // The number of pages, if the row groups have the segment's first pages and no others, or else
    // 0.
    uint32_t pages = 0;
    uint32_t rows = 0;
    uint32_t first_row_group = 0;
    uint32_t end_row_group = 0;
  };

  struct RowSpan {
    uint32_t begin;
    uint32_t end;
  };

  // The chunk of one row group and one column.
  struct Chunk {
    ChunkPlace place;  // the place has no address if the row group lacks the column
    IntegerRange range;
  };

  // No other directory of this server has had the same number.
  [[nodiscard]] uint64_t serial() const { return serial_; }

  // Takes the next segment.
  void add(const std::vector<RowGroupVersion>& row_groups);

  [[nodiscard]] const Segment& segment(uint32_t position) const { return segments_.at(position); }
  [[nodiscard]] const RowGroupRows& rows(uint32_t row_group) const {
    return *row_groups_[row_group].rows;
  }
  [[nodiscard]] std::span<const RowSpan> live_rows(uint32_t row_group) const {
    return std::span(spans_).subspan(row_groups_[row_group].first_span,
                                     row_groups_[row_group].spans);
  }
  // Returns a column's chunks, by row group. The last row groups are left out if they lack the
  // column.
  [[nodiscard]] std::span<const Chunk> column(const ColumnHistory* column) const;
  [[nodiscard]] bool is_in_all_row_groups(const ColumnHistory* column) const;

 private:
  struct HeldRowGroup {
    RowGroupVersion pin;
    const RowGroupRows* rows;
    uint32_t first_span;
    uint32_t spans;
  };

  struct Column {
    std::vector<Chunk> chunks;
    size_t present = 0;  // the number of row groups that have the column
  };

  static inline std::atomic<uint64_t> last_serial_ = 0;
  uint64_t serial_ = ++last_serial_;
  std::vector<Segment> segments_;
  std::vector<HeldRowGroup> row_groups_;
  std::vector<RowSpan> spans_;
  std::map<const ColumnHistory*, Column> columns_;
};

// A directory with the columns of one scan.
struct DirectoryView {
  enum class Fit : uint8_t { None, OutOfRange, InRange };

  // Returns whether the segment can be part of a segment range.
  [[nodiscard]] Fit fit(uint32_t position, const UnseenWriters& snapshot,
                        const std::vector<ColumnRange>& ranges) const;

  std::shared_ptr<const SegmentDirectory> directory;
  std::vector<std::span<const SegmentDirectory::Chunk>> columns;
  bool has_all_chunks = true;
};

// The server's side of a SegmentRange, which lies on one directory.
struct HeldSegmentRange {
  DirectoryView view;
  uint32_t first_position;
  uint32_t segments;
  bool is_out_of_range;
};

}  // namespace offload
