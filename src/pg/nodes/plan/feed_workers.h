// Parallel workers that read a table for a step, as those of an index build do. They only feed
// batches to the compute server, and return no rows.
#pragma once

#include "pg/nodes/plan/run_context.h"
#include "pg/nodes/plan/table_claims.h"

extern "C" {
#include <access/parallel.h>
}

namespace offload {

// Returns how many workers PostgreSQL would plan for a scan of that many pages. `of_table` is the
// table's parallel_workers, or -1.
int workers_for_pages(double pages, int of_table);

class FeedWorkers {
 public:
  // Returns 0 if the step must not have any workers.
  static int wanted(RunContext& run, size_t step, double pages);

  // The workers go on from the segment `next`. If this object is abandoned, the abort or stop()
  // ends them.
  FeedWorkers(RunContext& run, size_t step, int count, std::span<const FedTable> tables,
              const std::vector<ColumnRange>& ranges, SegmentNumber next);

  SegmentCounter& next_segment();
  // Waits for the workers, and adds what they counted. Throws the DeviceError that one of them met.
  void finish(StepCounters& counters);
  void stop();

 private:
  ParallelContext* context_;
  struct SharedFeed* shared_;
  std::span<const FedTable> tables_;
  struct WorkerUsage* usage_;
  ScanCounters* counters_;
};

// The workers' main function.
void feed_in_worker(shm_toc* contents);

}  // namespace offload
