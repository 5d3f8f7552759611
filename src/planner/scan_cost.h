#pragma once

#include "planner/placement.h"

namespace offload {

// Prices an OffloadScan on the scale of PostgreSQL's sequential scan.
class ScanCost {
 public:
  ScanCost(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan, bool on_gpu);

  // Sets the rows and costs of a path whose parallel_workers is set.
  void apply_to(Path* path) const;

  [[nodiscard]] int useful_workers() const;

 private:
  RelOptInfo* table_;
  Cost startup_;
  Cost read_;     // not divided among workers, as in a sequential scan
  Cost compute_;  // divided
};

// No scan that costs less than this is worth offloading.
Cost least_offload_cost();

}  // namespace offload
