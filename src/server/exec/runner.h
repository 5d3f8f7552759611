#pragma once

#include <memory>

#include "server/device/device.h"
#include "server/policy/job_lane.h"
#include "server/exec/sink.h"
#include "server/policy/task_queue.h"

namespace offload {

// Runs a scan's kernel on a job's tasks, in as many launches as keep each one short.
class Runner {
 public:
  Runner(Device& device, const OpenScan& request, const BuiltProgram& program);

  // Throws TooLarge. `launch` has the job's addresses and memories.
  void run(JobLane& lane, std::vector<Task> tasks, Launch launch, JobState& job);

 private:
  [[nodiscard]] size_t tasks_in_time(uint64_t task_ns) const;
  void pace(size_t tasks, uint64_t nanoseconds);
  // Puts back the tasks that must run again. Returns how many it finished.
  size_t run_launch(Lane& lane, Launch& launch, JobState& job);

  Device& device_;
  BuiltProgram program_;
  cl::Kernel kernel_;
  std::vector<std::shared_ptr<JoinTable>> joins_;
  bool fans_out_ = false;
  std::shared_ptr<JoinTable> built_;
  std::shared_ptr<Sink> sink_;    // null if the kernel only marks rows
  size_t argument_words_ = 0;     // that the sink sets
  size_t most_tasks_ = SIZE_MAX;  // that the sink has room for
  size_t least_tasks_;            // that keep the device busy
  size_t paced_tasks_;
  // If the last launch must be repeated, the next one takes just this many tasks.
  size_t repeated_tasks_ = 0;
  uint64_t last_launch_ns_ = 0;
  TaskQueue queue_;
};

}  // namespace offload
