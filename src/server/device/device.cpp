#include "server/device/device.h"

#include <unistd.h>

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

constexpr std::chrono::seconds kScratchIdleTime(60);
constexpr std::chrono::minutes kBuildIdleTime(10);
constexpr std::chrono::seconds kContendedScratchIdleTime(2);

bool has_own_memory(const DeviceInfo& info) { return info.is_gpu && !info.unified_memory; }

uint64_t host_memory_bytes() {
  static const uint64_t bytes = std::min<uint64_t>(read_host_limits().memory_bytes,
                                                   sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return bytes;
}

uint64_t default_cache_bytes(const DeviceInfo& info) {
  if (has_own_memory(info)) return info.memory_bytes / kGpuMemoryDivisor;
  return std::min(info.memory_bytes, host_memory_bytes()) / kCpuMemoryDivisor;
}

uint64_t given_or(int64_t setting, uint64_t otherwise) {
  return setting >= 0 ? setting : otherwise;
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
      arena_(context_, handle_, memory_, info_.max_allocation_bytes),
      residency_(arena_),
      scratch_(
          context_, memory_, info_.max_allocation_bytes,
          [this] { return build_cache_.bytes() + arena_.movable_bytes(); },
          [this] { return build_cache_.drop_oldest() || arena_.give_way(); }) {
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
  return compiler_.detects_races() || !info_.fp64 || current_info().speeds.is_measured ||
         recall_speeds() || measure();
}

// Other programs can only slow a GPU down. So if a real launch takes half the time of an empty one,
// they were using it when it was measured.
void Device::note_launch(uint64_t nanoseconds) {
  const std::lock_guard lock(mutex_);
  if (info_.is_gpu && speeds_.is_measured && 2.0 * nanoseconds < speeds_.launch)
    doubts_speeds_ = true;
}

bool Device::measure() {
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

// Intermediate results are sure of a third of the budget, and may have what the cache leaves.
void Device::set_budgets(const Budgets& budgets, size_t gpus) {
  const uint64_t usual = default_cache_bytes(info_);
  uint64_t cache =
      given_or(info_.is_gpu ? budgets.gpu_cache_bytes : budgets.cpu_cache_bytes, usual);
  uint64_t all = cache + usual / 2;
  if (info_.is_gpu && budgets.gpu_bytes >= 0) {
    all = budgets.gpu_bytes;
    cache = std::min(cache, all / 3 * 2);
  }
  memory_.set_limit(all);
  arena_.set_budgets(
      cache, has_own_memory(info_) && cache != 0
                 ? given_or(budgets.overflow_bytes, host_memory_bytes() / kCpuMemoryDivisor) / gpus
                 : 0);
}

void Device::keep_house() {
  stream_buffers_.free_idle();
  const bool is_contended = arena_.wants_room() || memory_.used() > memory_.limit();
  build_cache_.drop_idle(is_contended ? std::chrono::seconds() : kBuildIdleTime);
  scratch_.free_idle(is_contended ? kContendedScratchIdleTime : kScratchIdleTime);
  arena_.rebalance();
  residency_.sweep();
  std::unique_lock lock(mutex_);
  // Measuring holds queries up, so a GPU that is always shared gets one more try for each start.
  if (!doubts_speeds_ || std::exchange(has_measured_again_, true)) return;
  lock.unlock();
  measure();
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
