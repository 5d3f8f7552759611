#pragma once

#include <algorithm>

#include "pg/nodes/scan_plan.h"

namespace offload {

// How many resident rows go into one job. Fewer and larger jobs are faster, but a result is held in
// memory, so there is a most.
class JobSizing {
 public:
  // A scan that returns rows as it finds them starts with this many rows, unless it may stop early.
  static constexpr size_t kFewRows = size_t{1} << 19;

  // If the first job has fewer than kFewRows rows, the jobs double in size.
  explicit JobSizing(const PlannedDevice& device, size_t first_rows = SIZE_MAX,
                     size_t most_rows = SIZE_MAX)
      : most_(std::min(
            {kMostRows, most_rows,
             device.is_gpu ? SIZE_MAX : kRowsPerCore * std::max(2U, device.compute_units)})),
        rows_(std::min(most_, first_rows)) {}

  [[nodiscard]] size_t resident_rows() const { return rows_; }
  // Until jobs reach kFewRows it is not known that more rows are wanted, so one job runs at a time.
  [[nodiscard]] bool is_starting() const { return rows_ < kFewRows; }

  void after_sending() {
    if (rows_ >= kFewRows) rows_ = most_;
  }
  void after_receiving(uint64_t rows) {
    rows_ = std::min<size_t>(most_, std::max<size_t>(rows_, 2 * rows));
  }

 private:
  static constexpr size_t kMostRows = size_t{64} << 20;
  // Each core has a table of groups to clear and merge for each job.
  static constexpr size_t kRowsPerCore = size_t{4} << 20;

  size_t most_;
  size_t rows_;
};

}  // namespace offload
