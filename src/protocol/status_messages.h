// The part of the protocol behind offload.stats and offload.status().
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace offload {

inline constexpr size_t kMaxDevices = 32;

enum class Tally : uint8_t {
  Queries,
  Rows,
  Rechecks,
  NotBuilt,
  OutOfMemory,
  DeviceFailed,
  ServerLost,
  ProgramHits,
  ProgramLoads,
  ProgramBuilds,
  BytesIn,
  BytesOut,
  BuildNs,
  KernelNs,
};
inline constexpr size_t kTallies = static_cast<size_t>(Tally::KernelNs) + 1;

struct DeviceStats {
  std::string device;
  std::array<uint64_t, kTallies> counts{};
  int64_t budget_bytes = 0;
  int64_t cache_bytes = 0;
  int64_t scratch_bytes = 0;
  int64_t overflow_bytes = 0;
};

struct GetStatus {
  bool resets_stats = false;
};

// Times are seconds since 1970, or 0.
struct ServerStatus {
  int32_t pid = 0;
  int64_t started_at = 0;
  uint32_t restarts = 0;
  uint64_t memory_bytes = 0;
  uint64_t evictions = 0;
  uint32_t kernels_set_aside = 0;
  std::string last_error;
  int64_t last_error_at = 0;
  int64_t reset_at = 0;
  int64_t ms_since_launch = 0;  // the time since a launch last ended
  std::vector<DeviceStats> devices;
};

}  // namespace offload
