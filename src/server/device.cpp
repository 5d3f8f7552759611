#include "server/device.h"

namespace offload {
namespace {

// Enough for one launch to upload, one to run and one to be read back, with one to spare.
constexpr int kLanes = 4;

// The default budgets, as shares of the device's memory. The host's is shared with PostgreSQL.
constexpr uint64_t kGpuMemoryDivisor = 2;
constexpr uint64_t kCpuMemoryDivisor = 8;

uint64_t default_budget(const DeviceInfo& info) {
  return info.memory_bytes /
         (info.is_gpu && !info.unified_memory ? kGpuMemoryDivisor : kCpuMemoryDivisor);
}

}  // namespace

Device::Device(const FoundDevice& found)
    : info_(found.info),
      context_(found.handle),
      programs_(context_, found.handle),
      stream_buffers_(context_, found.handle, info_.is_gpu),
      residency_(context_, info_.max_allocation_bytes),
      scratch_(context_, default_budget(info_) / 2, info_.max_allocation_bytes) {
  for (int lane = 0; lane < kLanes; ++lane) {
    free_lanes_.push_back(std::make_unique<Lane>(context_, found.handle));
  }
}

void Device::set_budgets(const Budgets& budgets) {
  const int64_t bytes = info_.is_gpu ? budgets.gpu_bytes : budgets.cpu_bytes;
  residency_.set_budget(bytes >= 0 ? bytes : default_budget(info_));
}

Device::LaneLease Device::lease_lane() {
  std::unique_lock lock(mutex_);
  lane_freed_.wait(lock, [&] { return !free_lanes_.empty(); });
  LaneLease lease(free_lanes_.back().release(), [this](Lane* lane) {
    lane->reset();
    const std::lock_guard relock(mutex_);
    free_lanes_.emplace_back(lane);
    lane_freed_.notify_one();
  });
  free_lanes_.pop_back();
  return lease;
}

DeviceSet::DeviceSet() {
  for (FoundDevice& found : discover_devices()) {
    try {
      if (found.info.problem.empty()) usable_.push_back(std::make_unique<Device>(found));
    } catch (const cl::Error& error) {
      found.info.problem = "it failed to start: " + describe(error);
    }
    listing_.push_back(found.info);
  }
}

Device& DeviceSet::find(const std::string& id) const {
  for (const auto& device : usable_) {
    if (device->info().id == id) return *device;
  }
  throw DeviceError({sqlstate::kUndefinedObject, "OpenCL device \"" + id + "\" is not available"});
}

}  // namespace offload
