#include "server/policy/task_queue.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "server/service/require.h"

namespace offload {
namespace {

constexpr uint32_t kPartsOfExhaustedTask = 8;

// Removes up to that many rows from the start of `task`, and returns them.
Task cut_off(Task& task, uint32_t rows) {
  Task first = task;
  task.begin = first.end = task.begin + std::min(rows, task.end - task.begin);
  return first;
}

}  // namespace

uint64_t rows_in(std::span<const Task> tasks) {
  uint64_t rows = 0;
  for (const Task& task : tasks) rows += task.end - task.begin;
  return rows;
}

std::vector<Task> TaskQueue::take(size_t most) {
  // A large table's first launch usually takes thousands of tasks, all as they are.
  if (next_ == 0 && tasks_.size() <= most && task_rows_ == UINT32_MAX && launch_rows_ == UINT64_MAX)
    return std::exchange(tasks_, {});
  std::vector<Task> taken;
  taken.reserve(std::min(most, tasks_.size() - next_));
  for (uint64_t rows = 0; !empty() && taken.size() < most && rows < launch_rows_;) {
    Task& rest = tasks_[next_];
    const Task& task = taken.emplace_back(cut_off(rest, task_rows_));
    rows += task.end - task.begin;
    if (rest.begin == rest.end) ++next_;
  }
  return taken;
}

void TaskQueue::reset(std::vector<Task> tasks) {
  tasks_ = std::move(tasks);
  next_ = 0;
}

void TaskQueue::put_back(std::span<const Task> tasks) {
  tasks_.insert(tasks_.begin() + next_, tasks.begin(), tasks.end());
}

bool TaskQueue::put_back_divided(Task task) {
  const uint32_t rows = task.end - task.begin;
  std::vector<Task> parts;
  while (task.begin < task.end)
    parts.push_back(cut_off(task, std::max(1U, rows / kPartsOfExhaustedTask)));
  put_back(parts);
  return rows > 1;
}

std::vector<Task> TaskQueue::spread(std::span<const Task> tasks, size_t parts) const {
  const uint32_t part_rows = whole_rounds(rows_in(tasks) / parts + least_rows_ - 1);
  std::vector<Task> smaller;
  for (Task task : tasks) {
    while (task.begin < task.end) smaller.push_back(cut_off(task, part_rows));
  }
  return smaller;
}

// Each work-item of a task should have as many rows as the others.
uint32_t TaskQueue::whole_rounds(uint64_t rows) const {
  return std::max<uint64_t>(std::min<uint64_t>(rows, UINT32_MAX) / least_rows_, 1) * least_rows_;
}

TaskQueue::Reports TaskQueue::review(std::span<const Task> launched,
                                     std::vector<MatchEntry>& entries, uint32_t work) {
  std::vector<std::optional<TaskState>> states(entries.empty() ? 0 : launched.size());
  std::erase_if(entries, [&](const MatchEntry& entry) {
    if (entry.rows != 0) return false;
    require(entry.batch < launched.size(), "The device reported a task that does not exist.");
    states[entry.batch] = static_cast<TaskState>(entry.first_row);
    return true;
  });

  Reports reports;
  if (states.empty()) reports.finished.assign(launched.begin(), launched.end());
  for (size_t index = 0; index < states.size(); ++index) {
    Task task = launched[index];
    const uint32_t rows = task.end - task.begin;
    if (!states[index]) {
      reports.finished.push_back(task);
    } else if (states[index] == TaskState::Deferred) {
      reports.unfinished.push_back(task);
    } else {
      require(rows > least_rows_, "The device did not finish a task that cannot be divided.");
      reports.has_exhausted = true;
      const uint32_t part_rows = whole_rounds(rows / kPartsOfExhaustedTask);
      task_rows_ = std::min(task_rows_, part_rows);
      while (task.begin < task.end) reports.unfinished.push_back(cut_off(task, part_rows));
    }
  }
  require(reports.has_exhausted || !reports.finished.empty(), "The device started no task.");
  if (!reports.has_exhausted && work != 0) {
    const uint64_t finished_rows = rows_in(reports.finished);
    task_rows_ = whole_rounds(finished_rows * task_work_ / work);
    launch_rows_ = finished_rows * launch_work_ / work + 1;
  }
  return reports;
}

}  // namespace offload
