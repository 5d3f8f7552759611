#pragma once

#include "pg/compat/settings.h"
#include "pg/lower/lowering.h"
#include "pg/nodes/device_attempt.h"
#include "pg/nodes/scan_counters.h"
#include "pg/nodes/scan_plan.h"
#include "pg/sources/page_reader.h"

extern "C" {
#include <access/parallel.h>
#include <access/xact.h>
}

namespace offload {

// What the parts of a running scan share.
struct ScanContext {
  const ScanPlan& plan;
  const LoweredScan& lowered;
  const ArgumentBlock& arguments;
  HeapScan heap;
  ScanCounters& counters;
  DeviceAttempt* attempt = nullptr;
  bool is_timed = false;
  mutable bool device_has_failed = false;  // set under `auto`, so that a rescan does not try again
};

inline BuildRequest build_request(bool waits, const DeviceAttempt* attempt) {
  BuildRequest request{waits, IsParallelWorker() ? 0 : GetCurrentStatementStartTimestamp(),
                       GetSessionUserId(), settings::kernel_tier()};
  if (!request.tier && attempt != nullptr && attempt->needs_fused) request.tier = KernelTier::Fused;
  return request;
}

inline KernelShape shape_for(const PlannedDevice& device) {
  return settings::kernel_shape().value_or(device.is_gpu ? KernelShape::Gpu : KernelShape::Cpu);
}

}  // namespace offload
