#pragma once

#include "pg/nodes/job_pipe.h"
#include "pg/nodes/pinned_segments.h"
#include "pg/nodes/scan_counters.h"

namespace offload {

struct FeedRequest {
  const std::vector<ColumnSource>& columns;
  std::vector<ColumnRange> ranges;
  std::optional<FillReason> fill;  // the fill's reason, if the columns are only to be kept
  SegmentNumber end = UINT32_MAX;  // the end of the segments that will be added
  std::function<void()> check;  // a function that is called before each page is read, and may throw
};

// Puts each page of a table's segments into a job, as part of a resident row group or from the
// heap. Any call may throw DeviceError, after which the feeder is only to be destroyed.
class TableFeeder {
 public:
  TableFeeder(Connection& connection, FeedRequest request, JobPipe& jobs);

  // The segments that follow are this table's. `number` is for the ids of its rows.
  void start_table(const HeapScan& heap, uint32_t number, ScanCounters& counters);
  // Segments come in ascending order.
  void add_segment(SegmentNumber segment);
  // Returns how many segments after the one just added are in its segment range, and fit the job.
  [[nodiscard]] uint32_t resident_after(SegmentNumber segment) const;
  // Adds that many segments, all of one segment range.
  void add_resident(SegmentNumber first, uint32_t count);
  // Returns whether the server has yet to be asked what it has from this segment on.
  [[nodiscard]] bool releases_earlier(SegmentNumber segment) const;
  // Returns about which share of the pages from this segment on must be read from the heap.
  double share_to_read(SegmentNumber segment);
  // The destructor does not free the memory, because on an abort it is gone before that runs.
  void free_memory();

 private:
  struct Extraction {
    std::optional<Extractor> extractor;
    ColumnSet columns;
    MemoryContext memory = nullptr;
  };

  void pin_segments(SegmentNumber first);
  void add_pages(SegmentNumber segment);
  // use_row_group and add_missing_columns return the pages that they have put into a job.
  PageSet use_row_group(const Offer& offer);
  PageSet add_missing_columns(const Offer& offer);
  void stream(std::span<const BlockNumber> blocks);
  void before_page() const;
  void flush(Extractor& extractor, Batch batch);
  Extractor& extractor_for(const ColumnSet& columns, bool is_kept = true);

  Connection& connection_;
  FeedRequest request_;
  JobPipe& jobs_;
  MemoryContext memory_;

  uint32_t tables_ = 0;  // the number of tables that have been started
  HeapScan heap_;
  ScanCounters* counters_ = nullptr;
  std::optional<ChangeFinder> changes_;  // set if the feeder uses the cache
  uint64_t snapshot_xmax_ = 0;
  PinnedSegments pinned_;
  // The first extraction is for pages that are not kept.
  std::array<Extraction, 2> extractions_;
};

void count_rows_read(Relation relation, uint64_t rows);

}  // namespace offload
