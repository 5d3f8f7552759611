#include "server/exec/runner.h"

#include <algorithm>
#include <bit>

#include "common/stopwatch.h"
#include "server/service/journal.h"
#include "server/service/require.h"

namespace offload {
namespace {

// A launch can be neither cancelled nor overtaken.
constexpr uint64_t kLaunchNs = 100'000'000;
constexpr uint64_t kBusyLaunchNs = 20'000'000;
constexpr size_t kMaxLaunchGrowth = 8;
// Pacing by time follows earlier launches, which other arguments or rows can prove wrong by any
// factor. So a launch also has a limit of work, which is this much for each compute unit.
constexpr uint32_t kCpuUnitWork = (1 << 27) / kWorkUnit;
constexpr uint32_t kGpuUnitWork = (1 << 29) / kWorkUnit;
constexpr uint32_t kTasksPerUnit = 16;

TaskQueue make_queue(const DeviceInfo& device) {
  const uint32_t work = device.is_gpu ? kGpuUnitWork : kCpuUnitWork;
  return {work * device.compute_units, work / kTasksPerUnit, 1};
}

// Widens each entry to all the rows from its first to its last, and returns the tasks without them.
std::vector<Task> without_rechecks(const std::vector<Task>& tasks,
                                   std::vector<MatchEntry>& entries) {
  const auto place = [](const MatchEntry& entry) {
    return std::pair(entry.batch, entry.first_row);
  };
  for (MatchEntry& entry : entries) {
    const int skipped = std::countr_zero(entry.rows);
    entry.first_row += skipped;
    entry.rows = entry.rechecks = UINT32_MAX >> (std::countl_zero(entry.rows) + skipped);
  }
  std::ranges::sort(entries, {}, place);

  std::vector<Task> rest;
  for (Task task : tasks) {
    for (auto entry =
             std::ranges::lower_bound(entries, std::pair(task.batch, task.begin), {}, place);
         entry != entries.end() && place(*entry) < std::pair(task.batch, task.end); ++entry) {
      if (task.begin < entry->first_row)
        rest.push_back({task.batch, task.begin, entry->first_row, task.chunks_at});
      task.begin = entry->first_row + std::bit_width(entry->rows);
    }
    if (task.begin < task.end) rest.push_back(task);
  }
  return rest;
}

}  // namespace

Runner::Runner(Device& device, StepKernel& step, std::vector<const JoinIndex*> indexes,
               Relation* target)
    : device_(device),
      step_(step),
      indexes_(std::move(indexes)),
      target_(target),
      least_tasks_(size_t{4} * device.info().compute_units),
      tasks_to_run_(make_queue(device.info())) {
  for (size_t join = 0; join < indexes_.size(); ++join) {
    if (!indexes_[join]->fans_out()) continue;
    has_chains_ = true;
    fans_out_ = fans_out_ || may_fan_out(step.pipeline().joins[join].kind);
  }
}

void Runner::take_tier(KernelTier tier) {
  if (program_ != nullptr && tier == tier_) return;
  tier_ = tier;
  program_ = &step_.program(tier);
  tasks_to_run_.set_least_rows(program_->group_size);
  const uint64_t task_ns = step_.record().task_ns(tier);
  paced_tasks_ = has_chains_    ? least_tasks_
                 : task_ns == 0 ? 4 * least_tasks_
                                : tasks_in_time(task_ns);
}

size_t Runner::tasks_in_time(uint64_t task_ns) const {
  return std::max<size_t>(has_chains_ ? 1 : least_tasks_,
                          (device_.scheduler().is_busy() ? kBusyLaunchNs : kLaunchNs) / task_ns);
}

// A short launch is mostly overhead, and says little about a long one.
void Runner::pace(size_t tasks, uint64_t nanoseconds) {
  if (tasks < paced_tasks_ && nanoseconds < kBusyLaunchNs) return;
  step_.record().task_ns(tier_) = nanoseconds / tasks + 1;
  paced_tasks_ = std::min(tasks_in_time(nanoseconds / tasks + 1), kMaxLaunchGrowth * paced_tasks_);
}

void Runner::run(ScheduledQueue& queue, std::vector<Task> tasks, Launch launch, JobState& job) {
  for (const JoinIndex* index : indexes_)
    std::ranges::copy(index->buffers(), std::back_inserter(launch.joins));
  if (target_ != nullptr) target_->arrange(tasks);

  launch.work_limit = tasks_to_run_.launch_work();
  tasks_to_run_.reset(std::exchange(tasks, {}));

  while (!tasks_to_run_.empty()) {
    take_tier(step_.choose_tier());
    const bool interprets = tier_ == KernelTier::Interpreted;
    launch.bytecode = interprets ? step_.bytecode() : std::span<const std::byte>();
    const size_t repeated = std::exchange(repeated_tasks_, 0);
    launch.tasks = tasks = tasks_to_run_.take(
        repeated != 0 ? repeated
                      : std::min({most_tasks_, paced_tasks_,
                                  target_ != nullptr ? target_->useful_tasks() : SIZE_MAX}));
    const bool is_small = !has_chains_ && 2 * tasks.size() <= device_.info().compute_units &&
                          last_launch_ns_ < kBusyLaunchNs;
    const Scheduler::Turn turn = queue.take_turn(is_small);
    const Stopwatch elapsed;
    journal::Running running(step_.suspect(tier_));
    size_t finished = 0;
    try {
      finished = run_launch(queue.get(), launch, job);
    } catch (const cl::Error& error) {
      if (!is_out_of_memory(error)) running.blame();
      throw;
    }
    queue.add_served(last_launch_ns_ = elapsed.nanoseconds());
    device_.note_launch(last_launch_ns_);
    (interprets ? job.result.tiers.interpreted_ns : job.result.tiers.fused_ns) += last_launch_ns_;
    if (interprets) step_.record().note_interpreted(last_launch_ns_);
    if (finished != 0) pace(finished, last_launch_ns_);
  }
}

size_t Runner::run_launch(CommandQueue& queue, Launch launch, JobState& job) {
  const size_t whole_tasks = launch.tasks.size();
  std::vector<int64_t> arguments(job.arguments.begin(), job.arguments.end());
  if (target_ != nullptr) {
    target_->set_arguments(arguments);
    launch.target = target_->prepare(queue, rows_in(launch.tasks), whole_tasks);
  }
  launch.arguments = arguments;
  // A few tasks would leave most of a GPU idle, while each work-item took its rows one by one. A
  // limit for the target's sake counts whole tasks.
  std::vector<Task> parts;
  if (program_->shape == KernelShape::Gpu && whole_tasks < least_tasks_ && most_tasks_ == SIZE_MAX)
    launch.tasks = parts = tasks_to_run_.spread(launch.tasks, 2 * least_tasks_);
  const std::span<const Task> taken = launch.tasks;
  bind_chunks(device_, queue, job.chunks, launch);
  const std::span<const Task> tasks = launch.tasks;
  tasks_to_run_.put_back(taken.subspan(tasks.size()));
  enqueue_launch(queue, *program_, launch);
  if (target_ != nullptr) target_->follow(queue);

  std::vector<MatchEntry> entries;
  const OutputHeader header = queue.read_output(&entries);
  if (target_ != nullptr && header.overflow != 0) {
    const bool has_room = target_->make_room(queue, header);
    if (has_room) repeated_tasks_ = tasks.size();
    if (!has_room) most_tasks_ = (tasks.size() + 3) / 4;
    if (has_room || tasks.size() > 1) {
      tasks_to_run_.put_back(tasks);
    } else if (!tasks_to_run_.put_back_divided(tasks.front())) {
      throw TooLarge{};
    }
    return 0;
  }

  auto [finished, unfinished, has_exhausted] = tasks_to_run_.review(tasks, entries, header.work);
  tasks_to_run_.put_back(unfinished);
  // An exhausted task has sent some of its rows to the sink, so the launch counts for nothing.
  if (has_exhausted) {
    tasks_to_run_.put_back(finished);
    return 0;
  }
  // A row that turned out unsure may have sent some of its matches to the sink too.
  const bool is_tainted = fans_out_ && !entries.empty();
  if (is_tainted) {
    const std::vector<Task> rest = without_rechecks(finished, entries);
    tasks_to_run_.put_back(rest);
    repeated_tasks_ = rest.size();
  } else {
    if (target_ != nullptr) target_->accept(queue, header);
    if (tasks.size() == most_tasks_) most_tasks_ += most_tasks_ / 2 + 1;
    for (size_t at = 0; at < kRowCounters; ++at) job.result.counted[at] += header.counted[at];
  }
  job.entries.insert(job.entries.end(), entries.begin(), entries.end());
  return (finished.size() * whole_tasks + taken.size() - 1) / taken.size();
}

}  // namespace offload
