#pragma once

#include "executor/scan_plan.h"

namespace offload {

// How many resident rows go into one job. A launch cannot be cancelled, and its result is held in
// memory, so there is a most. Fewer and larger jobs are faster.
class JobSizing {
 public:
  JobSizing(const ScanPlan& plan, const PlannedDevice& device)
      : most_(device.is_gpu ? size_t{64} << 20 : size_t{8} << 20),
        aggregates_(plan.aggregates()),
        rows_(aggregates_ && plan.grouping.groups < kFewRows ? most_ : kFewRows) {}

  [[nodiscard]] size_t resident_rows() const { return rows_; }

  // A scan's first job is small for the sake of LIMIT.
  void after_sending() {
    if (!aggregates_) rows_ = most_;
  }

  // An aggregation's jobs are small while nearly every row may need a slot of its own.
  void after_receiving(const JobResult& result) {
    if (!aggregates_ || result.rows < kFewRows) return;
    rows_ = result.groups.size() < result.rows ? most_ : kFewRows;
  }

 private:
  static constexpr size_t kFewRows = size_t{1} << 19;

  size_t most_;
  bool aggregates_;
  size_t rows_;
};

}  // namespace offload
