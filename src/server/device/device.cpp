#include "server/device/device.h"

#include "common/format.h"
#include "protocol/codec.h"
#include "server/device/calibration.h"
#include "server/device/self_test.h"
#include "server/policy/host_limits.h"
#include "server/service/journal.h"

namespace offload {
namespace {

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

Device::Device(const FoundDevice& found, Tallies tallies, BuildQueue& builds)
    : info_(found.info),
      handle_(found.handle),
      context_(found.handle),
      tallies_(tallies),
      compiler_(context_, found, tallies),
      programs_(compiler_, found.handle, builds),
      stream_buffers_(context_, found.handle, info_.is_gpu),
      residency_(context_, info_.max_allocation_bytes),
      scratch_(context_, default_budget(info_) / 2, info_.max_allocation_bytes) {
  recall_speeds();
}

bool Device::recall_speeds() {
  const std::string stored = compiler_.recall(speeds_key(info_)).value_or("");
  DeviceSpeeds speeds;
  if (stored.size() != sizeof speeds) return false;
  stored.copy(reinterpret_cast<char*>(&speeds), sizeof speeds);
  if (!are_plausible(speeds, info_)) return false;
  const std::lock_guard lock(mutex_);
  speeds_ = speeds;
  return true;
}

DeviceInfo Device::current_info() {
  DeviceInfo info = info_;
  // What holds up the CPU device holds up PostgreSQL's own plans as much.
  if (info.is_gpu) info.queue_ns = scheduler_.typical_wait_ns();
  const std::lock_guard lock(mutex_);
  info.speeds = speeds_;
  return info;
}

std::string Device::test() {
  if (compiler_.detects_races()) return "";
  const std::vector<std::string> failed = failed_self_tests(*this);
  return failed.empty() ? "" : "it gives wrong answers in a test of " + joined(failed, ", ");
}

bool Device::calibrate() {
  if (compiler_.detects_races() || !info_.fp64 || current_info().speeds.is_measured ||
      recall_speeds())
    return true;
  try {
    const DeviceSpeeds speeds = measure_speeds(*this);
    if (!are_plausible(speeds, info_)) throw std::range_error("the speeds found are implausible");
    compiler_.remember(speeds_key(info_), {reinterpret_cast<const char*>(&speeds), sizeof speeds});
    const std::lock_guard lock(mutex_);
    speeds_ = speeds;
    return true;
  } catch (const std::exception& error) {
    journal::note_error(format_text("could not measure device {}: {}", info_.id, error.what()));
    return dynamic_cast<const SetAsideError*>(&error) != nullptr;
  }
}

void Device::set_budgets(const Budgets& budgets) {
  const int64_t bytes = info_.is_gpu ? budgets.gpu_bytes : budgets.cpu_bytes;
  residency_.set_budget(bytes >= 0 ? bytes : default_budget(info_));
}

Device::QueueLease Device::lease_queue(uint64_t served_ns, const std::function<void()>& check) {
  std::shared_ptr<Scheduler> turn = lease_scheduler_.enter(served_ns, check);
  const std::lock_guard lock(mutex_);
  if (free_queues_.empty())
    free_queues_.push_back(std::make_unique<CommandQueue>(context_, handle_));
  QueueLease lease(free_queues_.back().release(),
                   [this, turn = std::move(turn)](CommandQueue* queue) mutable {
                     queue->reset();
                     const std::lock_guard relock(mutex_);
                     free_queues_.emplace_back(queue);
                     turn.reset();
                   });
  free_queues_.pop_back();
  return lease;
}

}  // namespace offload
