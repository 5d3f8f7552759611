// The part of the protocol that is about resident columns. docs/internals/cache-proof.md has the
// reasoning.
//
// The server keeps row groups. A row group is a batch of pages of one segment, whose writers had
// all ended when they were read. For each table it knows a WAL position up to which none of them
// has changed. Transaction ids here have 64 bits.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "columns/chunk.h"
#include "columns/page_layout.h"
#include "columns/page_set.h"

namespace offload {

// A set of columns, by their positions in their scan.
using ColumnSet = std::bitset<128>;

// These handles name what FindResident has pinned, until a later one lets it go.
using RowGroupHandle = uint32_t;
using SegmentRangeHandle = uint32_t;

struct ColumnKey {
  int16_t attribute = 0;
  std::string identity;  // everything else that decides its chunks' bytes

  auto operator<=>(const ColumnKey&) const = default;
};

// The transactions that a snapshot does not see: those in `running`, in order, and all from `xmax`
// on.
struct UnseenWriters {
  std::vector<uint64_t> running;
  uint64_t xmax = UINT64_MAX;

  [[nodiscard]] uint64_t first() const { return running.empty() ? xmax : running.front(); }
};

struct CachedTable {
  std::string file;  // the table's file, relative to the data directory
  uint32_t database = 0;
  uint32_t relation = 0;
  uint32_t blocks = 0;
  std::vector<ColumnKey> columns;
  // A database can be dropped and made again, with the same files' names.
  int64_t database_created = 0;
  // When the statement began, the same in all its processes. A use of 0 only looks, and changes
  // nothing.
  int64_t use = 0;
  UnseenWriters unseen;
  // The WAL position after the snapshot was taken, and before any page is read.
  uint64_t wal_position = 0;
  bool is_merge = false;  // a merge does not count as a use of the columns
  bool may_evict = true;
  bool is_pinned = false;  // a pinned table is not evicted for a while
};

struct PageStamp {
  uint64_t lsn = 0;
  uint64_t newest_writer = 0;
};

// A page has other rows than its copy, if that has an earlier LSN.
struct PageChange {
  uint32_t block = 0;
  uint64_t lsn = 0;

  auto operator<=>(const PageChange&) const = default;
};

// All that has changed in a table after one WAL position, up to another.
struct TableChanges {
  uint64_t after = 0;
  uint64_t until = 0;
  uint32_t blocks = UINT32_MAX;   // the blocks that the table had, some time after `until`
  std::vector<PageChange> pages;  // the changed pages, in order
};

// No row passes the filter unless this column lies in this range.
struct ColumnRange {
  uint32_t column = 0;
  IntegerRange range;
};

struct FindResident {
  SegmentNumber first = 0;
  SegmentNumber end = 0;
  uint32_t stride = 1;
  std::vector<ColumnRange> ranges;
  TableChanges changes;
  bool keeps_earlier = false;  // earlier pins and handles stay, and new handles follow on
};

struct Offer {
  uint32_t first_block = 0;
  bool is_out_of_range = false;
  bool has_other_pages = false;
  uint32_t rows = 0;
  ColumnSet missing;
  PageSet pages;
};

// Neighbouring segments whose pages are all resident, with every column. It stands for their
// offers, so that a query's fixed cost hardly grows with its table.
struct SegmentRange {
  uint32_t first_block = 0;
  uint32_t segments = 0;
  uint32_t pages_each = 0;
  bool is_out_of_range = false;
  uint64_t rows = 0;
};

// Both lists are in block order, and no two entries have a page in common. A handle is the first
// one plus a position.
struct Offers {
  // If there is a position here, nothing is offered until the server is told of the changes after
  // it.
  std::optional<uint64_t> needs_changes_after;
  std::vector<Offer> offers;
  std::vector<SegmentRange> segment_ranges;
  RowGroupHandle first_row_group = 0;
  SegmentRangeHandle first_segment_range = 0;
  bool has_room = true;         // the cache has room for more of the table
  double share_overflowed = 0;  // the share of the device's columns that is in host memory
};

// The reply is the row group's PageLayout.
struct DescribeRowGroup {
  RowGroupHandle row_group = 0;
};

// Runs the kernel on these pages of a row group, or only counts their rows.
struct RowGroupUse {
  RowGroupHandle row_group = 0;
  bool is_skipped = false;
  PageSet pages;
};

// Does what RowGroupUse does, for these segments of a segment range.
struct SegmentRangeUse {
  SegmentRangeHandle segment_range = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct ListResident {
  uint32_t database = 0;
};
struct ResidentColumn {
  std::string device;
  std::string file;
  uint32_t relation = 0;
  ColumnKey key;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  uint64_t hits = 0;
};
struct ResidentColumns {
  std::vector<ResidentColumn> columns;
};

struct EvictTable {
  std::string file;
};
struct Evicted {
  uint64_t bytes = 0;
};

}  // namespace offload
