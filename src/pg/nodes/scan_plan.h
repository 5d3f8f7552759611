// What the planner hands to the executor in a CustomScan node.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "pg/compat/nodes.h"
#include "protocol/messages.h"

extern "C" {
#include <nodes/plannodes.h>
}

namespace offload {

inline constexpr size_t kMaxScanDevices = 16;

enum class Placement { Host, Device };

struct PlannedCondition {
  Expr* expression;
  Placement placement;
  // On a device, a condition comes after every condition of a lower level, which hides rows from
  // it.
  Index security_level = 0;
};

// The order in which a device takes the conditions of a sequential scan.
template <typename Condition>
std::vector<Condition> by_security_level(std::vector<Condition> conditions) {
  std::ranges::stable_sort(conditions, {}, &Condition::security_level);
  return conditions;
}

struct PlannedDevice {
  std::string id;
  std::string name;
  bool is_gpu;
  uint32_t compute_units;
  double speed = 1;  // the device's speed for this scan, relative to the others
};

inline PlannedDevice planned_device(const DeviceInfo& device) {
  return {device.id, device.name, device.is_gpu, device.compute_units};
}

struct ScanPlan {
  // All the conditions, in the order of a sequential scan. The node's own qual stays empty, because
  // a recheck needs the device's and the host's conditions interleaved.
  std::vector<PlannedCondition> conditions;
  std::vector<PlannedDevice> devices;  // under `auto`, there are no devices until the scan starts
  bool device_is_forced = false;
  // Whether the planner expected a forced device's scan to read most pages. The scan's workers
  // follow from that.
  bool expects_reading = false;
  bool may_stop_early = false;  // the scan may stop early, so its first job is small

  // expressions() and private_data() return the plan as nodes that PostgreSQL can copy, and send to
  // parallel workers.
  [[nodiscard]] List* expressions() const;
  [[nodiscard]] List* private_data() const;
  static ScanPlan from_nodes(const List* expressions, const List* private_data);
};

}  // namespace offload
