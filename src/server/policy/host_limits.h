#pragma once

#include <cstdint>
#include <filesystem>

namespace offload {

// What this process's control groups and those above them allow it.
struct HostLimits {
  uint64_t memory_bytes = UINT64_MAX;
  uint64_t cores = UINT64_MAX;  // the quota of cores, rounded up
};

HostLimits read_host_limits(const std::filesystem::path& root = "/");
// The cores that this process may run on, whatever its quota.
uint64_t allowed_cores();
// The cores that it can keep busy.
uint64_t usable_cores();
// Returns whether the two ends of that many connections may poll for each other.
bool has_cores_to_spin(uint64_t connections);

}  // namespace offload
