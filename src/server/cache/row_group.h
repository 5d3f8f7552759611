#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "protocol/residency_messages.h"
#include "server/cache/arena.h"

namespace offload {

// How one column of one table has been used. Times are those of CachedTable::use.
struct ColumnHistory {
  int64_t last_use = 0;
  int64_t previous_use = 0;
  int64_t last_hit = 0;
  uint64_t hits = 0;
};

struct ResidentChunk {
  std::shared_ptr<ColumnHistory> column;
  std::shared_ptr<Allocation> memory;
  uint64_t address;
  IntegerRange range;
};

// What all the versions and columns of a row group share.
struct RowGroupRows {
  RowGroupRows(uint32_t first, RowGroupContents given);

  [[nodiscard]] uint32_t rows_in(const PageSet& some) const;

  // Visits the first row and the end of each run of their rows. The pages left out are usually few.
  void for_each_span(const PageSet& some, const auto& visit) const {
    uint32_t begin = 0;
    for (const uint32_t block : (pages - some).blocks(first_block)) {
      const LayoutPage& left_out =
          *std::ranges::lower_bound(contents.layout.pages, block, {}, &LayoutPage::block);
      if (begin < left_out.first_row) visit(begin, left_out.first_row);
      begin = left_out.first_row + left_out.rows;
    }
    if (begin < row_count) visit(begin, row_count);
  }

  uint32_t first_block;
  uint32_t row_count;
  PageSet pages;
  RowGroupContents contents;
};

// A version of a row group. It never changes, so a scan that holds it sees what it validated.
struct RowGroup {
  std::shared_ptr<const RowGroupRows> rows;
  uint64_t map_lsn;
  PageSet kept;  // the other pages' rows are dead weight
  std::vector<ResidentChunk> chunks;

  [[nodiscard]] bool is_mostly_dead() const {
    return 2 * kept.size() < rows->contents.page_lsns.size();
  }

  [[nodiscard]] const ResidentChunk* find(const ColumnHistory* column) const {
    for (const ResidentChunk& chunk : chunks) {
      if (chunk.column.get() == column) return &chunk;
    }
    return nullptr;
  }
};

using RowGroupVersion = std::shared_ptr<const RowGroup>;

}  // namespace offload
