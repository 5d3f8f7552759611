#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "protocol/residency_messages.h"
#include "server/cache/slab.h"

namespace offload {

// How one column of one table has been used. Times are those of CachedTable::use.
struct ColumnHistory {
  int64_t last_use = 0;
  int64_t previous_use = 0;
  int64_t last_hit = 0;
  uint64_t hits = 0;
};

// Where a kernel finds a chunk. See chunk_address.
struct ChunkPlace {
  uint64_t address = 0;
  uint32_t bytes = 0;
};

struct ResidentChunk {
  std::shared_ptr<ColumnHistory> column;
  std::shared_ptr<Allocation> memory;
  ChunkPlace place;
  IntegerRange range;
};

// What all the versions and columns of a row group share.
struct RowGroupRows {
  // The layout has a page, and a stamp for each. `reader` is the snapshot under which they were
  // read.
  RowGroupRows(PageLayout given, std::vector<PageStamp> given_stamps, const UnseenWriters& reader,
               int64_t reading_use);

  // A snapshot sees just the rows of the pages whose newest writer comes before the result.
  [[nodiscard]] uint64_t first_unseen_by(const UnseenWriters& snapshot) const;
  [[nodiscard]] PageSet pages_seen_by(const UnseenWriters& snapshot) const;
  [[nodiscard]] size_t position_of(uint32_t block) const {
    return std::ranges::lower_bound(layout.pages, block, {}, &LayoutPage::block) -
           layout.pages.begin();
  }

  [[nodiscard]] uint32_t rows_in(const PageSet& some) const;

  // Visits the first row and the end of each run of their rows. The pages left out are usually few.
  void for_each_span(const PageSet& some, const auto& visit) const {
    uint32_t begin = 0;
    for (const uint32_t block : (pages - some).blocks(first_block)) {
      const LayoutPage& left_out = layout.pages[position_of(block)];
      if (begin < left_out.first_row) visit(begin, left_out.first_row);
      begin = left_out.first_row + left_out.rows;
    }
    if (begin < row_count) visit(begin, row_count);
  }

  uint32_t first_block;
  uint32_t row_count;
  PageSet pages;
  uint64_t newest_writer = 0;
  // The transactions before newest_writer that are known to have no row here.
  std::vector<uint64_t> running;
  int64_t use;
  PageLayout layout;
  std::vector<PageStamp> stamps;
};

// A version of a row group. It never changes, so a scan that holds it sees what it validated.
struct RowGroup {
  std::shared_ptr<const RowGroupRows> rows;
  PageSet kept;  // the pages that are still valid; the others' rows are dead weight
  std::vector<ResidentChunk> chunks;

  [[nodiscard]] bool is_mostly_dead() const { return 2 * kept.size() < rows->stamps.size(); }

  [[nodiscard]] const ResidentChunk* find(const ColumnHistory* column) const {
    for (const ResidentChunk& chunk : chunks) {
      if (chunk.column.get() == column) return &chunk;
    }
    return nullptr;
  }
};

using RowGroupVersion = std::shared_ptr<const RowGroup>;

}  // namespace offload
