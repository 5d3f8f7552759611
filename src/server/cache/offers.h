#pragma once

#include <memory>
#include <vector>

#include "server/cache/resident_table.h"

namespace offload {

// A scan's hold on a table and on the columns that it reads.
struct TableUse {
  std::shared_ptr<ResidentTable> table;
  std::vector<std::shared_ptr<ColumnHistory>> columns;
  int64_t use = 0;
  uint32_t blocks = 0;
  UnseenWriters unseen;
  bool may_evict = true;
  // A scan of no column, such as count(*), can use any row group. Those that it makes have a chunk
  // of this stand-in, by which they are budgeted and evicted.
  std::shared_ptr<ColumnHistory> stand_in;

  [[nodiscard]] std::span<const std::shared_ptr<ColumnHistory>> kept_columns() const {
    return stand_in ? std::span(&stand_in, 1) : columns;
  }
};

// What keeps the offered memory in place, in the order of the offers.
struct Pins {
  std::vector<RowGroupVersion> row_groups;
  std::vector<HeldSegmentRange> segment_ranges;
};

// Offers the pages whose rows the scan's snapshot sees, and adds them to `pins`. Residency's lock
// must be held.
Offers make_offers(const TableUse& use, const FindResident& request, Pins& pins);

}  // namespace offload
