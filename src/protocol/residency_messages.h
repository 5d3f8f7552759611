// The part of the protocol that is about resident columns. docs/cache.md has the reasoning.
//
// The server keeps row groups. A row group is a batch of all-visible pages of one segment, with the
// LSN that each page had, and the LSN that their visibility-map page had before they were read.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "columns/chunk.h"
#include "columns/page_layout.h"
#include "columns/page_set.h"

namespace offload {

// By a column's position in its scan.
using ColumnSet = std::bitset<128>;

// These name what FindResident has pinned, until a later one lets it go.
using RowGroupHandle = uint32_t;
using SegmentRangeHandle = uint32_t;

struct ColumnKey {
  int16_t attribute = 0;
  std::string identity;  // everything else that decides its chunks' bytes

  auto operator<=>(const ColumnKey&) const = default;
};

struct CachedTable {
  std::string file;  // relative to the data directory
  uint32_t database = 0;
  uint32_t relation = 0;
  uint32_t blocks = 0;
  uint32_t segment_blocks = 0;
  std::vector<ColumnKey> columns;
  // When the statement began, the same in all its processes. 0 to look and change nothing.
  int64_t use = 0;
};

// The visibility map of one segment.
struct SegmentState {
  uint32_t first_block = 0;
  uint64_t map_lsn = 0;
  PageSet all_visible;
};

// Neighbouring segments whose maps are alike.
struct SegmentRun {
  SegmentState first;
  uint32_t count = 1;
};

// No row passes the filter unless this column lies in this range.
struct ColumnRange {
  uint32_t column = 0;
  IntegerRange range;
};

struct FindResident {
  std::vector<SegmentRun> runs;
  std::vector<ColumnRange> ranges;
  bool keeps_earlier = false;  // their pins and handles stay, and new handles follow on
  bool trusts_map = true;      // or every row group is to be offered by itself
};

struct Offer {
  uint32_t first_block = 0;
  bool map_has_moved = false;  // each page is usable only if it still has its LSN
  bool is_out_of_range = false;
  uint32_t rows = 0;
  ColumnSet missing;
  PageSet pages;
};

// Neighbouring segments whose all-visible pages are all resident and current, with every column. It
// stands for their offers, so that a query's fixed cost hardly grows with its table.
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
  std::vector<Offer> offers;
  std::vector<SegmentRange> segment_ranges;
  RowGroupHandle first_row_group = 0;
  SegmentRangeHandle first_segment_range = 0;
  bool has_room = true;  // for more of the table
};

struct DescribeRowGroup {
  RowGroupHandle row_group = 0;
};
struct RowGroupContents {
  PageLayout layout;
  std::vector<uint64_t> page_lsns;
};

// Runs the kernel on these pages of a row group, or only counts their rows.
struct RowGroupUse {
  RowGroupHandle row_group = 0;
  bool is_skipped = false;
  PageSet pages;
};

// Does the same for these segments of a segment range.
struct SegmentRangeUse {
  SegmentRangeHandle segment_range = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

// These pages of a row group still had their LSNs after the map page had this one.
struct Confirmation {
  RowGroupHandle row_group = 0;
  uint64_t map_lsn = 0;
  PageSet pages;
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
