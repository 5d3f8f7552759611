#include "server/policy/host_limits.h"

#include <sched.h>

#include <algorithm>
#include <fstream>

#include "common/posix.h"

namespace offload {
namespace {

// A number is 0 where the file is missing, or says "max" or -1.
std::pair<int64_t, int64_t> numbers_in(const std::filesystem::path& file) {
  std::pair<int64_t, int64_t> numbers;
  std::ifstream(file) >> numbers.first >> numbers.second;
  return numbers;
}

// Each version of control groups has its own names for the files.
void apply_group(const std::filesystem::path& folder, HostLimits& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (const int64_t bytes = numbers_in(folder / name).first; bytes > 0)
      limits.memory_bytes = std::min<uint64_t>(limits.memory_bytes, bytes);
  }
  const std::pair older(numbers_in(folder / "cpu.cfs_quota_us").first,
                        numbers_in(folder / "cpu.cfs_period_us").first);
  for (const auto& [quota, period] : {numbers_in(folder / "cpu.max"), older}) {
    if (quota > 0 && period > 0)
      limits.cores = std::min<uint64_t>(limits.cores, (quota + period - 1) / period);
  }
}

}  // namespace

HostLimits read_host_limits(const std::filesystem::path& root) {
  HostLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    apply_group(folder, limits);
    for (const std::filesystem::path& step : std::filesystem::path(path).relative_path())
      apply_group(folder /= step, limits);
  }
  return limits;
}

uint64_t allowed_cores() {
  cpu_set_t allowed;
  check_system_call(sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
  return CPU_COUNT(&allowed);
}

uint64_t usable_cores() {
  static const uint64_t cores = std::min(allowed_cores(), read_host_limits().cores);
  return cores;
}

// Two cores spin, and as many are left for everything else.
bool has_cores_to_spin(uint64_t connections) { return 4 * connections <= usable_cores(); }

}  // namespace offload
