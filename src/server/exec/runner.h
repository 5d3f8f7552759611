#pragma once

#include "server/exec/chunk_binding.h"
#include "server/exec/join_index.h"
#include "server/exec/step_kernel.h"
#include "server/policy/scheduled_queue.h"
#include "server/policy/task_queue.h"

namespace offload {

// What a job's launches have found, besides what its target holds.
struct JobState {
  std::span<const int64_t> arguments;
  JobChunks chunks;
  std::vector<MatchEntry> entries;
  JobResult result;
};

// Runs a step's kernel on a job's tasks, in as many launches as keep each one short.
class Runner {
 public:
  // `target` is null if the kernel only marks rows.
  Runner(Device& device, StepKernel& step, std::vector<const JoinIndex*> indexes, Relation* target);

  // Throws TooLarge. `launch` has the memories of a source that is a relation.
  void run(ScheduledQueue& queue, std::vector<Task> tasks, Launch launch, JobState& job);

 private:
  void take_tier(KernelTier tier);
  [[nodiscard]] size_t tasks_in_time(uint64_t task_ns) const;
  void pace(size_t tasks, uint64_t nanoseconds);
  // Puts back the tasks that must run again. Returns how many it finished.
  size_t run_launch(CommandQueue& queue, Launch launch, JobState& job);

  Device& device_;
  StepKernel& step_;
  KernelTier tier_ = KernelTier::Interpreted;
  const BuiltProgram* program_ = nullptr;  // the program of tier_, from the first launch on
  std::vector<const JoinIndex*> indexes_;
  Relation* target_;
  bool has_chains_ = false;       // some index has chains, so a row's work depends on the indexes
  bool fans_out_ = false;         // a join fans out, so a row may reach the sink several times
  size_t most_tasks_ = SIZE_MAX;  // the number of tasks that the target has room for
  size_t least_tasks_;            // the number of tasks that keep the device busy
  size_t paced_tasks_ = 0;
  // If the last launch must be repeated, the next one takes just this many tasks.
  size_t repeated_tasks_ = 0;
  uint64_t last_launch_ns_ = 0;
  TaskQueue tasks_to_run_;
};

}  // namespace offload
