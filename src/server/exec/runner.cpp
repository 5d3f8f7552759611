#include "server/exec/runner.h"

#include <algorithm>
#include <bit>

#include "columns/arguments.h"
#include "server/service/journal.h"
#include "server/service/require.h"
#include "server/sinks.h"
#include "common/stopwatch.h"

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

TaskQueue make_queue(const DeviceInfo& device, const BuiltProgram& program) {
  const uint32_t work = device.is_gpu ? kGpuUnitWork : kCpuUnitWork;
  return {work * device.compute_units, work / kTasksPerUnit,
          static_cast<uint32_t>(program.group_size)};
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

Runner::Runner(Device& device, const OpenScan& request, const BuiltProgram& program)
    : device_(device),
      program_(program),
      kernel_(program.program, "pipeline"),
      least_tasks_(size_t{4} * device.info().compute_units),
      queue_(make_queue(device.info(), program)) {
  const PipelineShape& pipeline = request.pipeline;
  require(request.joins.size() == pipeline.joins, "A join has no table.");
  for (const JoinTableId id : request.joins) {
    const JoinTable& table = *joins_.emplace_back(device.join_tables().find(id));
    require(table.is_indexed(), "A join's table is not complete.");
    fans_out_ = fans_out_ || table.fans_out();
  }
  // How long a join that fans out takes depends on its tables more than on its kernel.
  const uint64_t task_ns = *program.task_ns;
  paced_tasks_ = fans_out_      ? least_tasks_
                 : task_ns == 0 ? 4 * least_tasks_
                                : tasks_in_time(task_ns);

  require(request.top.count <= kMaxTopRows && request.top.rank_words <= kMaxRankWords,
          "Too many top rows are wanted.");
  if (request.builds != 0) {
    sink_ = built_ = device.join_tables().find(request.builds);
    require(built_->shape().words == pipeline.rows.words, "The rows do not fit the join's table.");
  } else if (pipeline.groups.words != 0) {
    sink_ = make_group_sink(device, request);
  } else if (pipeline.rows.words != 0) {
    require(2 * request.top.rank_words < pipeline.rows.words, "The rows have no ranks.");
    sink_ = make_result_sink(device, request);
    if (request.top.count != 0)
      argument_words_ = (size_t{request.top.threshold_slot} + request.top.rank_words + 1) *
                        sizeof(ArgumentSlot) / sizeof(int64_t);
  }
}

size_t Runner::tasks_in_time(uint64_t task_ns) const {
  return std::max<size_t>(fans_out_ ? 1 : least_tasks_,
                          (device_.turnstile().is_busy() ? kBusyLaunchNs : kLaunchNs) / task_ns);
}

// A short launch is mostly overhead, and says little about a long one.
void Runner::pace(size_t tasks, uint64_t nanoseconds) {
  if (tasks < paced_tasks_ && nanoseconds < kBusyLaunchNs) return;
  *program_.task_ns = nanoseconds / tasks + 1;
  paced_tasks_ = std::min(tasks_in_time(nanoseconds / tasks + 1), kMaxLaunchGrowth * paced_tasks_);
}

void Runner::run(JobLane& lane, std::vector<Task> tasks, Launch launch, JobState& job) {
  require(job.request.arguments.size() >= argument_words_, "The threshold has no arguments.");
  std::unique_lock<std::mutex> filling;
  if (built_) filling = std::unique_lock(built_->mutex);
  for (const auto& table : joins_)
    std::ranges::copy(table->buffers(), std::back_inserter(launch.joins));
  if (sink_) sink_->arrange(tasks);

  launch.work_limit = queue_.launch_work();
  queue_.clear();
  queue_.put_back(tasks);

  while (!queue_.empty()) {
    const size_t repeated = std::exchange(repeated_tasks_, 0);
    launch.tasks = tasks = queue_.take(
        repeated != 0
            ? repeated
            : std::min({most_tasks_, paced_tasks_, sink_ ? sink_->useful_tasks() : SIZE_MAX}));
    const bool is_small = !fans_out_ && 2 * tasks.size() <= device_.info().compute_units &&
                          last_launch_ns_ < kBusyLaunchNs;
    const Turnstile::Turn turn = lane.take_turn(is_small);
    const Stopwatch elapsed;
    journal::Running running(program_.id);
    size_t finished = 0;
    try {
      finished = run_launch(lane.lane(), launch, job);
    } catch (const cl::Error& error) {
      if (!is_out_of_memory(error)) running.blame();
      throw;
    }
    lane.add_served(last_launch_ns_ = elapsed.nanoseconds());
    if (finished != 0) pace(finished, last_launch_ns_);
  }
  if (!sink_) return;
  lane.throw_if_abandoned();
  sink_->finish_job(lane.lane(), job);
}

size_t Runner::run_launch(Lane& lane, Launch& launch, JobState& job) {
  const std::span<const Task> tasks = launch.tasks;
  std::vector<int64_t> arguments = job.request.arguments;
  if (sink_) {
    uint64_t rows = 0;
    for (const Task& task : tasks) rows += task.end - task.begin;
    sink_->set_arguments(arguments);
    launch.target = sink_->prepare(lane, rows, tasks.size());
  }
  launch.arguments = arguments;
  enqueue_launch(lane, kernel_, program_.shape, program_.group_size, launch);
  if (sink_) sink_->follow(lane);

  std::vector<MatchEntry> entries;
  const OutputHeader header = lane.read_output(&entries);
  if (sink_ && header.overflow != 0) {
    if (sink_->make_room(lane, header)) {
      repeated_tasks_ = tasks.size();
    } else {
      if (tasks.size() == 1) throw TooLarge{};
      most_tasks_ = (tasks.size() + 3) / 4;
    }
    queue_.put_back(tasks);
    return 0;
  }

  auto [finished, unfinished, has_exhausted] = queue_.review(tasks, entries, header.work);
  queue_.put_back(unfinished);
  // An exhausted task has sent some of its rows to the sink, so the launch counts for nothing.
  if (has_exhausted) {
    queue_.put_back(finished);
    return 0;
  }
  // So may a row that turned out unsure have sent some of its matches.
  const bool is_tainted = fans_out_ && !entries.empty();
  if (is_tainted) {
    const std::vector<Task> rest = without_rechecks(finished, entries);
    queue_.put_back(rest);
    repeated_tasks_ = rest.size();
  } else {
    if (sink_) sink_->accept(lane, header);
    for (size_t at = 0; at < header.joined.size(); ++at) job.result.joined[at] += header.joined[at];
  }
  job.entries.insert(job.entries.end(), entries.begin(), entries.end());
  return finished.size();
}

}  // namespace offload
