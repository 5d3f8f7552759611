#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "server/cache/segment_directory.h"

namespace offload {

// The row groups of one table's file on one device. Residency's lock guards it.
class ResidentTable {
 public:
  // Changes a copy of a row group. One that is left with no page or no chunk is dropped.
  using Edit = std::function<void(RowGroup&)>;

  std::shared_ptr<ColumnHistory> column(const ColumnKey& key);

  [[nodiscard]] const std::vector<RowGroupVersion>& row_groups(uint32_t first_block) const;
  // SegmentDirectory n starts at segment n * SegmentDirectory::kSegments. It is made again after
  // its row groups change.
  std::shared_ptr<const SegmentDirectory> directory(uint32_t number);

  // Takes the row group's pages from any other that has them.
  void add(RowGroup row_group);
  // Edits the present version of the row group, if there still is one.
  void edit(const RowGroupRows& rows, const Edit& change);
  // Forgets pages that have changed, and row groups that are better read again.
  void tidy(const SegmentState& segment);
  void truncate(uint32_t blocks);

  // Drops the chunks that `is_victim` picks, a row group at a time from the table's end, until
  // `is_enough`. Row groups that a scan holds are passed over.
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
  void apply(RowGroupVersion& version, const Edit& change);
  void forget_directory(uint32_t first_block);

  std::map<ColumnKey, std::shared_ptr<ColumnHistory>> columns_;
  std::map<uint32_t, std::vector<RowGroupVersion>> segments_;
  std::map<uint32_t, std::shared_ptr<const SegmentDirectory>> directories_;
};

}  // namespace offload
