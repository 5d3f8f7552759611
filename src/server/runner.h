#pragma once

#include <functional>
#include <memory>

#include "server/device.h"
#include "server/sink.h"

namespace offload {

// Runs a scan's kernel on a job's tasks, in as many launches as its sink and its joins need.
class Runner {
 public:
  // `is_abandoned` says whether the backend has hung up.
  Runner(Device& device, const OpenScan& request, const BuiltProgram& program,
         std::function<bool()> is_abandoned);

  // Throws TooLarge. `launch` has the job's addresses and memories.
  void run(Lane& lane, std::vector<Task> tasks, Launch launch, JobState& job);

 private:
  [[nodiscard]] size_t tasks_in_time(uint64_t task_ns) const;
  void pace(size_t tasks, uint64_t nanoseconds);
  // Returns false if the sink has no room for this many tasks.
  bool run_launch(Lane& lane, std::vector<Task> tasks, Launch& launch, JobState& job);

  Device& device_;
  BuiltProgram program_;
  cl::Kernel kernel_;
  std::function<bool()> is_abandoned_;
  std::vector<std::shared_ptr<JoinTable>> joins_;
  bool fans_out_ = false;
  std::shared_ptr<JoinTable> built_;
  std::shared_ptr<Sink> sink_;    // null if the kernel only marks rows
  size_t argument_words_ = 0;     // that the sink sets
  size_t most_tasks_ = SIZE_MAX;  // that the sink has room for
  size_t least_tasks_;            // that keep the device busy
  size_t paced_tasks_;
  uint64_t served_ns_ = 0;
};

}  // namespace offload
