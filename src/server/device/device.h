#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "server/cache/build_cache.h"
#include "server/cache/residency.h"
#include "server/compile/pipeline_records.h"
#include "server/compile/programs.h"
#include "server/device/command_queue.h"
#include "server/device/discovery.h"
#include "server/device/stream_buffers.h"
#include "server/policy/scheduler.h"

namespace offload {

// A device, and all that connections share on it.
class Device {
 public:
  Device(const FoundDevice& found, Tallies tallies, BuildQueue& builds);

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  // Returns info(), with the device's speeds and queue as they are now.
  DeviceInfo current_info();
  [[nodiscard]] const cl::Context& context() const { return context_; }
  [[nodiscard]] Tallies tallies() const { return tallies_; }
  Scheduler& scheduler() { return scheduler_; }
  ProgramCache& programs() { return programs_; }
  PipelineRecords& records() { return records_; }
  // The interpreter has every kernel function.
  [[nodiscard]] bool can_have_interpreter() const { return info_.fp64 && info_.long_atomics; }
  StreamBufferPool& stream_buffers() { return stream_buffers_; }
  [[nodiscard]] const MemoryBudget& memory() const { return memory_; }
  Arena& arena() { return arena_; }
  Residency& residency() { return residency_; }
  ScratchPool& scratch() { return scratch_; }
  BuildCache& build_cache() { return build_cache_; }

  // `gpus` GPUs share the budget for overflow.
  void set_budgets(const Budgets& budgets, size_t gpus);
  // Frees what has long been idle, moves columns to where they are wanted, and corrects the speeds.
  void keep_house();
  // Returns why the device cannot be trusted, if it cannot. Throws if the test cannot be built or
  // run.
  std::string test();
  // Measures the device's speeds, unless they are known. Returns false if it is worth trying again.
  bool calibrate();
  // A query's launch has taken this long, which tells whether the speeds can be right.
  void note_launch(uint64_t nanoseconds);

  using QueueLease = std::unique_ptr<CommandQueue, std::function<void(CommandQueue*)>>;
  // Waits for a free command queue as Scheduler::enter does, and holds it for as long as the result
  // lives.
  QueueLease lease_queue(uint64_t served_ns = 0, const std::function<void()>& check = {});
  bool is_short_of_queues() { return lease_scheduler_.waiting() > 0; }

 private:
  bool recall_speeds();
  bool measure();

  DeviceInfo info_;
  cl::Device handle_;
  cl::Context context_;
  Tallies tallies_;
  Compiler compiler_;
  ProgramCache programs_;
  PipelineRecords records_;
  Scheduler scheduler_;
  StreamBufferPool stream_buffers_;
  MemoryBudget memory_;
  Arena arena_;
  Residency residency_;
  ScratchPool scratch_;
  BuildCache build_cache_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<CommandQueue>> free_queues_;
  // A job keeps its command queue while it waits for its turns, so there are many more than can
  // run.
  static constexpr int kMaxQueues = 32;
  Scheduler lease_scheduler_{kMaxQueues};
  DeviceSpeeds speeds_;
  bool doubts_speeds_ = false;
  bool has_measured_again_ = false;
};

}  // namespace offload
