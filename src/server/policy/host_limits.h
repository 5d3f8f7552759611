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

}  // namespace offload
