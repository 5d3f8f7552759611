#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "server/cache/shelf.h"

namespace offload {

// The pieces of one table's file on one device. Residency's lock guards it.
class ResidentTable {
 public:
  // Changes a copy of a piece. One that is left with no page or no chunk is dropped.
  using Edit = std::function<void(Piece&)>;

  std::shared_ptr<ColumnHistory> column(const ColumnKey& key);

  [[nodiscard]] const std::vector<PieceVersion>& pieces(uint32_t first_block) const;
  // Shelf n starts at segment n * Shelf::kSegments. It is made again after its pieces change.
  std::shared_ptr<const Shelf> shelf(uint32_t number);

  // Takes the piece's pages from any other that has them.
  void add(Piece piece);
  // Edits the present version of the piece, if there still is one.
  void edit(const PieceRows& rows, const Edit& change);
  // Forgets pages that have changed, and pieces that are better read again.
  void tidy(const SegmentState& segment);
  void truncate(uint32_t blocks);

  // Drops the chunks that `is_victim` picks, a piece at a time from the table's end, until
  // `is_enough`. Pieces that a scan holds are passed over.
  bool evict(const std::function<bool(const ResidentChunk&)>& is_victim,
             const std::function<bool()>& is_enough);

  // The earliest last use among the columns that have chunks.
  [[nodiscard]] int64_t oldest_use() const;
  // Returns whether anything is left to remember.
  bool forget_columns_unused_since(int64_t use);

  [[nodiscard]] std::vector<ResidentColumn> summarise() const;

  uint32_t database = 0;
  uint32_t relation = 0;
  uint32_t segment_blocks = 1;
  bool was_refused = false;  // memory, when it last asked

 private:
  void apply(PieceVersion& version, const Edit& change);
  void forget_shelf(uint32_t first_block);

  std::map<ColumnKey, std::shared_ptr<ColumnHistory>> columns_;
  std::map<uint32_t, std::vector<PieceVersion>> segments_;
  std::map<uint32_t, std::shared_ptr<const Shelf>> shelves_;
};

}  // namespace offload
