#include "server/device.h"

#include "protocol/codec.h"
#include "server/calibration.h"
#include "server/host_limits.h"
#include "server/journal.h"
#include "support/format.h"

namespace offload {
namespace {

// A job keeps its lane while it waits for its turns, so there are many more than can run.
constexpr int kMaxLanes = 32;

// The default budgets, as shares of the device's memory. The host's is shared with PostgreSQL.
constexpr uint64_t kGpuMemoryDivisor = 2;
constexpr uint64_t kCpuMemoryDivisor = 8;

uint64_t default_budget(const DeviceInfo& info) {
  if (info.is_gpu && !info.unified_memory) return info.memory_bytes / kGpuMemoryDivisor;
  static const uint64_t host_limit = read_host_limits().memory_bytes;
  return std::min(info.memory_bytes, host_limit) / kCpuMemoryDivisor;
}

// A device that takes more threads is a faster one.
std::string speeds_key(const DeviceInfo& info) {
  return format_text("speeds {} {} {}", kProtocolVersion, info.is_gpu, info.compute_units);
}

}  // namespace

Device::Device(const FoundDevice& found, Tallies tallies)
    : info_(found.info),
      handle_(found.handle),
      context_(found.handle),
      tallies_(tallies),
      compiler_(context_, found.handle, info_, tallies),
      programs_(compiler_, found.handle),
      stream_buffers_(context_, found.handle, info_.is_gpu),
      residency_(context_, info_.max_allocation_bytes),
      scratch_(context_, default_budget(info_) / 2, info_.max_allocation_bytes) {
  recall_speeds();
}

bool Device::recall_speeds() {
  const std::string stored = compiler_.recall(speeds_key(info_)).value_or("");
  const std::lock_guard lock(mutex_);
  if (stored.size() == sizeof speeds_)
    stored.copy(reinterpret_cast<char*>(&speeds_), sizeof speeds_);
  return stored.size() == sizeof speeds_;
}

DeviceInfo Device::current_info() {
  DeviceInfo info = info_;
  info.scratch_bytes = scratch_.largest();
  // What holds up the CPU device holds up PostgreSQL's own plans as much.
  if (info.is_gpu) info.queue_ns = turnstile_.typical_wait_ns();
  const std::lock_guard lock(mutex_);
  info.speeds = speeds_;
  return info;
}

void Device::calibrate() {
  if (compiler_.detects_races() || !info_.fp64 || recall_speeds()) return;
  try {
    const DeviceSpeeds speeds = measure_speeds(*this);
    compiler_.remember(speeds_key(info_), {reinterpret_cast<const char*>(&speeds), sizeof speeds});
    const std::lock_guard lock(mutex_);
    speeds_ = speeds;
  } catch (const std::exception& error) {
    journal::note_error(format_text("could not measure device {}: {}", info_.id, error.what()));
  }
}

void Device::set_budgets(const Budgets& budgets) {
  const int64_t bytes = info_.is_gpu ? budgets.gpu_bytes : budgets.cpu_bytes;
  residency_.set_budget(bytes >= 0 ? bytes : default_budget(info_));
}

Device::LaneLease Device::lease_lane() {
  std::unique_lock lock(mutex_);
  if (free_lanes_.empty() && lanes_ < kMaxLanes) {
    free_lanes_.push_back(std::make_unique<Lane>(context_, handle_));
    ++lanes_;
  }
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

DeviceSet::DeviceSet(const std::string& allowed) {
  for (FoundDevice& found : discover_devices(allowed)) {
    try {
      if (found.info.problem.empty())
        usable_.push_back(std::make_unique<Device>(
            found, Tallies(journal::ledger().devices.at(listing_.size()))));
    } catch (const cl::Error& error) {
      found.info.problem = "it failed to start: " + describe(error);
    }
    listing_.push_back(found.info);
  }
}

std::vector<DeviceInfo> DeviceSet::listing() const {
  std::vector<DeviceInfo> listed = listing_;
  for (DeviceInfo& info : listed) {
    if (info.problem.empty()) info = find(info.id).current_info();
  }
  // All who wait for the GPUs would come to the CPU device at once, to fill its cache, wait longer
  // there, and take the cores that keep the GPUs fed. So it is no way round their queues.
  std::optional<double> shortest_queue;
  for (const DeviceInfo& info : listed) {
    if (info.is_gpu && info.problem.empty())
      shortest_queue = std::min(shortest_queue.value_or(info.queue_ns), info.queue_ns);
  }
  for (DeviceInfo& info : listed) {
    if (!info.is_gpu) info.queue_ns = shortest_queue.value_or(0);
  }
  return listed;
}

Device& DeviceSet::find(const std::string& id) const {
  for (const auto& device : usable_) {
    if (device->info().id == id) return *device;
  }
  throw DeviceError({sqlstate::kUndefinedObject, "OpenCL device \"" + id + "\" is not available"});
}

}  // namespace offload
