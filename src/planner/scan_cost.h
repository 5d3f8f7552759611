#pragma once

#include "executor/resident_window.h"
#include "planner/placement.h"

namespace offload {

// Prices an OffloadScan on the scale of PostgreSQL's sequential scan.
class ScanCost {
 public:
  ScanCost(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan,
           const ResidentPages& resident, bool on_gpu);

  // Sets the rows and costs of a path whose parallel_workers is set.
  void apply_to(Path* path) const;

  // None when little is left to read: starting them would take longer than the scan.
  [[nodiscard]] int useful_workers() const;

 private:
  RelOptInfo* table_;
  double pages_to_visit_;
  Cost startup_;
  Cost serial_;  // what workers do not divide: the device's part and, as in a sequential scan, I/O
  Cost parallel_;
};

// No scan that costs less than this is worth offloading.
Cost least_offload_cost();

}  // namespace offload
