// Prices an OffloadScan on the scale of PostgreSQL's sequential scan.
#pragma once

#include "pg/nodes/costs.h"
#include "pg/nodes/device_work.h"
#include "pg/nodes/residency.h"
#include "pg/planner/placement.h"

namespace offload {

// A device that takes part in a scan, and what it has of the table, in shares.
struct Participant {
  const DeviceInfo* device;
  ResidentPages resident;
};

// The part of a scan's cost that is the same on any device.
class ScanDemand {
 public:
  ScanDemand(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan);

  [[nodiscard]] double nanoseconds_on(const DeviceInfo& device) const {
    return work_.nanoseconds(device.speeds);
  }

 private:
  friend class ScanCost;

  RelOptInfo* table_;
  DeviceWork work_;
  Cost startup_ = 0;
  Cost page_cost_ = 0;
  Cost per_streamed_row_ = 0;
  double streamed_bytes_ = 0;  // of the whole table
  Cost of_matches_ = 0;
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

}  // namespace offload
