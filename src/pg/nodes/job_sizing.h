#pragma once

#include <algorithm>

#include "pg/nodes/scan_context.h"

namespace offload {

// How many resident rows go into one job. A launch cannot be cancelled, and its result is held in
// memory, so there is a most. Fewer and larger jobs are faster.
class JobSizing {
 public:
  // For jobs that have no resident rows.
  JobSizing() = default;
  // A job's result was too large that many times.
  JobSizing(const ScanContext& scan, const PlannedDevice& device, int setbacks)
      : most_(most_rows(device) >> kSetbackBits * setbacks), rows_(most_) {
    // The first job of a scan that returns rows as it finds them is small, for the sake of LIMIT.
    if (std::ranges::all_of(scan.consumers, [](const Consumer* one) {
          return one->kind() == Consumer::Kind::Join;
        }))
      rows_ = std::min(most_, kFewRows);
    // An argument may be waiting for a subquery. A sink cannot take back a job's rechecks once that
    // has run, so it starts with one segment.
    for (size_t slot = 0; !scan.consumers.empty() && slot < scan.lowered.arguments.size(); ++slot) {
      if (scan.arguments.slot(slot).unsure != 0) rows_ = 1;
    }
  }

  // After this many, every job is one segment.
  static constexpr int kMaxSetbacks = 4;

  [[nodiscard]] size_t resident_rows() const { return std::max<size_t>(1, rows_); }

  void after_sending() {
    if (rows_ >= kFewRows) rows_ = most_;
  }

  void after_receiving(uint64_t rows) {
    rows_ = std::min<size_t>(most_, std::max<size_t>(rows_, 2 * rows));
  }

 private:
  static constexpr size_t kFewRows = size_t{1} << 19;
  static constexpr int kSetbackBits = 3;
  static constexpr size_t kMostRows = size_t{64} << 20;
  // Each core has a table of groups to clear and merge for each job.
  static constexpr size_t kRowsPerCore = size_t{4} << 20;

  static size_t most_rows(const PlannedDevice& device) {
    return device.is_gpu ? kMostRows
                         : std::min(kMostRows, kRowsPerCore * std::max(2U, device.compute_units));
  }

  size_t most_ = 0;
  size_t rows_ = 0;
};

}  // namespace offload
