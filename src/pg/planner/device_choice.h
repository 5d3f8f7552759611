// Chooses the devices for the scans of one table, or of its partitions, and makes their paths.
#pragma once

#include <memory>

#include "pg/planner/scan_cost.h"

namespace offload {

struct ScanPaths {
  Path* serial = nullptr;   // null if there is no device
  Path* partial = nullptr;  // null if workers would not help
};

// Remembers what PostgreSQL's best scan of the table costs, before any of ours takes its place.
void note_stock_cost(RelOptInfo* table);

class DeviceChoice {
 public:
  enum class Spread : bool { OneDevice, AnyDevices };

  // Among those that pg_offload.device allows.
  explicit DeviceChoice(Spread spread);
  explicit DeviceChoice(const DeviceInfo& device) : devices_{device} {}

  [[nodiscard]] const std::vector<DeviceInfo>& candidates() const { return devices_; }
  // Asks the candidates about a scan, for the calls of add_scan that follow. The first call rules
  // out those that lack a feature. `is_whole` says that the kernel will do just what `lowered` has.
  void examine(Oid table, const LoweredScan& lowered, bool is_whole);
  void add_scan(RelOptInfo* table, const ScanDemand& demand) {
    scans_.push_back({table, demand, resident_});
  }

  // These come after all the scans.
  std::optional<DeviceInfo> best_device() const;
  // For each scan.
  std::vector<ScanPaths> make_paths(PlannerInfo* root) const;

 private:
  struct PricedScan {
    RelOptInfo* table;
    ScanDemand demand;
    std::shared_ptr<ResidencyEstimate> resident;
  };
  // Positions among the candidates.
  using Option = std::vector<size_t>;

  [[nodiscard]] ScanCost cost_of(const PricedScan& scan, const Option& option) const;
  Option choose(ScanPlan& plan) const;
  [[nodiscard]] std::string reason_for(const Option& option, size_t options) const;

  std::vector<DeviceInfo> devices_;
  Spread spread_ = Spread::OneDevice;
  std::vector<PricedScan> scans_;
  std::shared_ptr<ResidencyEstimate> resident_;
  uint64_t fingerprint_ = 0;
};

}  // namespace offload
