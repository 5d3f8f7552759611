// Prices an OffloadScan on the scale of PostgreSQL's sequential scan.
#pragma once

#include "pg/planner/device_work.h"
#include "pg/planner/placement.h"
#include "pg/planner/residency.h"

namespace offload {

// What becomes of the rows that pass a scan's conditions, if its kernel goes on with them.
struct SinkEstimate {
  double rows_in = 0;    // that reach the sink, for each row that passes
  double rows_back = 0;  // that PostgreSQL then fetches
  double groups = 0;
  Cost unranked = 0;  // what it costs more if the device cannot hold them all, to take the top N
};

// A device that takes part in a scan, and what it has of the table, in shares.
struct Participant {
  const DeviceInfo* device;
  ResidentPages resident;
};

// The part of a scan's cost that is the same on any device.
class ScanDemand {
 public:
  // `lowered` may be that of another partition.
  ScanDemand(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan,
             const std::optional<SinkEstimate>& sink);

  [[nodiscard]] double nanoseconds_on(const DeviceInfo& device) const {
    return work_.nanoseconds(device.speeds);
  }
  // For a scan that runs as one with others.
  void share_setup(double scans) { setup_share_ = 1 / scans; }

 private:
  friend class ScanCost;

  RelOptInfo* table_;
  bool has_sink_;
  DeviceWork work_;
  double setup_share_ = 1;
  Cost startup_ = 0;
  Cost page_cost_ = 0;
  Cost per_streamed_row_ = 0;
  double streamed_bytes_ = 0;  // of the whole table
  Cost of_matches_ = 0;
  double group_bytes_ = 0;
  Cost unranked_ = 0;
  Cost on_host_ = 0;          // of evaluating every row there
  Cost unpriced_ = 0;         // what that takes beyond PostgreSQL's estimate
  double matched_share_ = 0;  // of the pages
};

class ScanCost {
 public:
  ScanCost(const ScanDemand& demand, std::span<const Participant> participants);

  // Sets the costs of a path whose parallel_workers is set.
  void apply_to(Path* path) const;
  // None when little is left to read: starting them would take longer than the scan.
  [[nodiscard]] int useful_workers() const;
  // With those workers.
  [[nodiscard]] Cost total() const;

 private:
  RelOptInfo* table_;
  double pages_to_visit_;
  Cost startup_;
  Cost serial_;  // what workers do not divide: the device's part and, as in a sequential scan, I/O
  Cost parallel_;
  Cost hidden_;
  // Of a sequential scan.
  Cost reading_;
  Cost on_host_;
  Cost unpriced_;
};

// PostgreSQL takes costs within 1% as equal, and then prefers an early start or sorted rows. It
// does not divide the cost of reading pages among workers, so with many that 1% can be half of the
// time.
inline constexpr double kClearMargin = 1.02;

Cost cost_of_nanoseconds(double nanoseconds);
// Of reading that many of a table's rows from the heap, after a kernel has found them.
Cost cost_of_fetching(const RelOptInfo* table, double rows);
// Of generating a kernel, and of the round trips to the server.
Cost setup_cost();
// No scan that costs less than this is worth offloading.
Cost least_offload_cost();
double parallel_divisor(int workers);

}  // namespace offload
