// Feeds a scan's tables to a step, in one process or in several that claim segments in turn.
#pragma once

#include <atomic>

#include "pg/nodes/table_feeder.h"

namespace offload {

// FedTable and SegmentCounter are plain data, so that they can be in shared memory.
struct FedTable {
  Oid oid;
  uint32_t number;  // the table's number among the scan's tables
  BlockNumber blocks;
  SegmentNumber end;  // the end of its segments, counted through all the tables
};
using SegmentCounter = std::atomic<SegmentNumber>;

class TableClaims {
 public:
  // `open` returns one of the tables as the statement's snapshot sees it.
  TableClaims(Connection& connection, FeedRequest request, JobSizing sizing,
              std::span<const FedTable> tables, std::function<HeapScan(const FedTable&)> open);
  TableClaims(const TableClaims&) = delete;
  TableClaims& operator=(const TableClaims&) = delete;
  ~TableClaims() { feeder_.free_memory(); }

  // Returns about how many pages have to be read from the heap, from the next segment on. Returns 0
  // unless something new has been learnt of that.
  double pages_to_read(SegmentNumber next);
  enum class Claim : uint8_t { OneSegment, WithResidentNeighbours };
  // Adds the next segment to a job. Returns false if there is none.
  bool feed(SegmentCounter& next, Claim claim = Claim::WithResidentNeighbours);
  void send() { jobs_.send(); }
  void allow_reuse(Oid role) { jobs_.allow_reuse(role); }
  // Waits for the jobs that have been sent, and with `all` for the open one too.
  void wait(bool all);

  // Returns whether a job has left rows to be rechecked since the last call.
  bool take_rechecks() { return std::exchange(rechecks_, 0) != 0; }
  // The counters are by the tables' numbers.
  void add_to(JobTotals& totals, std::vector<ScanCounters>& counters) const;
  [[nodiscard]] const JobTotals& totals() const { return totals_; }
  [[nodiscard]] const std::vector<ScanCounters>& counters() const { return counters_; }

 private:
  // Returns the segment's number in its table.
  SegmentNumber move_to(SegmentNumber segment);
  void take_result();

  std::span<const FedTable> tables_;
  std::function<HeapScan(const FedTable&)> open_;
  JobPipe jobs_;
  TableFeeder feeder_;
  // The tables that have been started, by their positions in tables_.
  std::vector<std::pair<size_t, Relation>> started_;
  std::vector<ScanCounters> counters_;
  JobTotals totals_;
  uint64_t rechecks_ = 0;
};

}  // namespace offload
