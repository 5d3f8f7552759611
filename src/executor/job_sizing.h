#pragma once

#include <algorithm>

#include "executor/scan_context.h"

namespace offload {

// How many resident rows go into one job. A launch cannot be cancelled, and its result is held in
// memory, so there is a most. Fewer and larger jobs are faster.
class JobSizing {
 public:
  JobSizing(const ScanContext& scan, const PlannedDevice& device)
      : most_(device.is_gpu ? size_t{64} << 20 : size_t{8} << 20),
        aggregates_(scan.plan.aggregates()),
        rows_(aggregates_ && scan.plan.grouping.groups < kFewRows ? most_ : kFewRows) {
    // An argument may be waiting for a subquery. An aggregation cannot take back a job's rechecks
    // once that has run, so it starts with one segment.
    for (size_t slot = 0; aggregates_ && slot < scan.lowered.arguments.size(); ++slot) {
      if (scan.arguments.slot(slot).unsure != 0) rows_ = 1;
    }
  }

  [[nodiscard]] size_t resident_rows() const { return rows_; }

  // A scan's first job is small for the sake of LIMIT.
  void after_sending() {
    if (!aggregates_) rows_ = most_;
  }

  // An aggregation's jobs are small while nearly every row may need a slot of its own.
  void after_receiving(const JobResult& result) {
    if (!aggregates_) return;
    if (result.rows < kFewRows) {
      rows_ = std::max<size_t>(rows_, 2 * result.rows);
    } else {
      rows_ = result.groups.size() < result.rows ? most_ : kFewRows;
    }
  }

 private:
  static constexpr size_t kFewRows = size_t{1} << 19;

  size_t most_;
  bool aggregates_;
  size_t rows_;
};

}  // namespace offload
