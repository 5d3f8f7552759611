#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "protocol/fill_messages.h"
#include "server/cache/segment_directory.h"

namespace offload {

// The row groups of one table's file on one device. Residency's lock guards it.
class ResidentTable {
 public:
  using Clock = std::chrono::steady_clock;
  // Changes a copy of a row group. One that is left with no page or no chunk is dropped.
  using Edit = std::function<void(RowGroup&)>;

  std::shared_ptr<ColumnHistory> column(const ColumnKey& key);

  [[nodiscard]] const std::vector<RowGroupVersion>& row_groups(SegmentNumber segment) const;
  // SegmentDirectory n starts at segment n * SegmentDirectory::kSegments. It is made again after
  // its row groups change.
  std::shared_ptr<const SegmentDirectory> directory(uint32_t number);

  // No page that the cache keeps of the table has changed up to this WAL position.
  [[nodiscard]] uint64_t current_until() const { return current_until_; }
  // Forgets the pages that have changed. If the table `is_shared` with another scan, it remembers
  // the changes, since that scan may yet add a page that it has read before them.
  void catch_up(const TableChanges& changes, bool is_shared);
  [[nodiscard]] bool empty() const { return segments_.empty(); }

  // Takes the row group's pages from any other that has them.
  void add(RowGroup row_group);
  // Edits the present version of the row group, if there still is one.
  void edit(const RowGroupRows& rows, const Edit& change);
  // Forgets row groups that are better read again, together with the segment's other pages.
  void tidy(SegmentNumber segment, const PageSet& existing);

  // Drops the chunks that `is_victim` picks, a row group at a time from the table's end, until
  // `is_enough`. Row groups that a scan holds are passed over.
  bool evict(const std::function<bool(const ResidentChunk&)>& is_victim,
             const std::function<bool()>& is_enough);

  // The earliest last use among the columns that have chunks.
  [[nodiscard]] int64_t oldest_use() const;
  // Returns whether anything is left to remember.
  bool forget_columns_unused_since(int64_t use);

  [[nodiscard]] std::vector<ResidentColumn> summarise() const;
  // describe and take_merges return a fill for each set of columns that some segments have.
  [[nodiscard]] std::vector<Fill> describe() const;
  std::vector<Fill> take_merges();

  uint32_t database = 0;
  uint32_t relation = 0;
  int64_t database_created = 0;
  Clock::time_point pinned_until;
  uint64_t edition = 0;      // the edition grows whenever a row group or a chunk comes or goes
  bool was_scanned = false;  // the table was scanned since it last asked for merges
  bool was_refused = false;  // the table was refused memory when it last asked

 private:
  struct Segment {
    std::vector<RowGroupVersion> row_groups;
    Clock::time_point changed_at;
  };

  void apply(RowGroupVersion& version, const Edit& change);
  void forget_directory(SegmentNumber segment);
  // Drops the null row groups, and the segment if that leaves none.
  void remove_dropped(SegmentNumber segment);
  void forget_pages(std::span<const PageChange> changes);
  std::vector<Fill> fills_of(FillReason reason,
                             const std::function<bool(const Segment&)>& is_wanted) const;

  uint64_t current_until_ = 0;
  std::map<uint32_t, uint64_t> recent_changes_;  // the LSN of each block's latest change
  std::map<ColumnKey, std::shared_ptr<ColumnHistory>> columns_;
  std::map<SegmentNumber, Segment> segments_;
  std::map<uint32_t, std::shared_ptr<const SegmentDirectory>> directories_;
};

}  // namespace offload
