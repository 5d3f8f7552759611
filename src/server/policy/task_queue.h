// The tasks of a job that are still to run, cut so that each launch stays within its work. The
// kernel's side is kernels/core/budget.cl.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/exec/kernel_interface.h"

namespace offload {

uint64_t rows_in(std::span<const Task> tasks);

class TaskQueue {
 public:
  // `launch_work` is a launch's limit and `task_work` what a task should take, both in kWorkUnit. A
  // kernel finishes every task of up to `least_rows`.
  TaskQueue(uint32_t launch_work, uint32_t task_work, uint32_t least_rows)
      : launch_work_(launch_work), task_work_(task_work), least_rows_(least_rows) {}

  void set_least_rows(uint32_t rows) { least_rows_ = rows; }
  [[nodiscard]] uint32_t launch_work() const { return launch_work_; }
  [[nodiscard]] bool empty() const { return next_ == tasks_.size(); }

  // Returns at least one task, and no more than are expected to fit in a launch.
  std::vector<Task> take(size_t most);
  // The tasks go in front of the others.
  void put_back(std::span<const Task> tasks);
  // Puts the task back in parts, and returns false if it has only one row.
  bool put_back_divided(Task task);
  void reset(std::vector<Task> tasks);
  // Returns the same rows in about `parts` tasks, as far as each work-item still has one.
  [[nodiscard]] std::vector<Task> spread(std::span<const Task> tasks, size_t parts) const;

  // The kernel's reports are the entries without rows.
  struct Reports {
    std::vector<Task> finished;
    std::vector<Task> unfinished;  // the tasks that were exhausted are here in parts
    bool has_exhausted = false;
  };
  // Takes the reports out of a launch's `entries`, and sizes later tasks by them and by its `work`.
  Reports review(std::span<const Task> launched, std::vector<MatchEntry>& entries, uint32_t work);

 private:
  [[nodiscard]] uint32_t whole_rounds(uint64_t rows) const;

  uint32_t launch_work_;
  uint32_t task_work_;
  uint32_t least_rows_;
  uint32_t task_rows_ = UINT32_MAX;
  uint64_t launch_rows_ = UINT64_MAX;
  std::vector<Task> tasks_;
  size_t next_ = 0;  // the tasks before this one have been taken
};

}  // namespace offload
