#pragma once

#include "pg/nodes/consumer.h"
#include "pg/nodes/scan_counters.h"
#include "pg/nodes/scan_plan.h"
#include "pg/sources/page_reader.h"
#include "pg/lower/lowering.h"
#include "pg/compat/settings.h"

namespace offload {

// What the parts of a running scan share.
struct ScanContext {
  const ScanPlan& plan;
  const LoweredScan& lowered;
  const ArgumentBlock& arguments;
  HeapScan heap;
  ScanCounters& counters;
  bool only_fills_cache = false;
  std::vector<Consumer*> consumers;
  bool is_sole_source = false;             // of its OffloadAgg's groups
  mutable bool device_has_failed = false;  // under `auto`; a rescan does not try again

  [[nodiscard]] bool fills_join_table() const {
    return !consumers.empty() && consumers.back()->kind() == Consumer::Kind::JoinTable;
  }
};

inline KernelShape shape_for(const PlannedDevice& device) {
  return settings::kernel_shape().value_or(device.is_gpu ? KernelShape::Gpu : KernelShape::Cpu);
}

}  // namespace offload
