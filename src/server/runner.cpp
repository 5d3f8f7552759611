#include "server/runner.h"

#include <algorithm>
#include <bit>

#include "columns/arguments.h"
#include "server/journal.h"
#include "server/require.h"
#include "server/sinks.h"
#include "support/stopwatch.h"

namespace offload {
namespace {

// A launch can be neither cancelled nor overtaken.
constexpr uint64_t kLaunchNs = 100'000'000;
constexpr uint64_t kBusyLaunchNs = 20'000'000;
constexpr size_t kMaxLaunchGrowth = 8;

// Widens each entry to all the rows from its first to its last, and returns the tasks without them.
std::vector<Task> without_rechecks(const std::vector<Task>& tasks,
                                   std::vector<MatchEntry>& entries) {
  const auto place = [](const MatchEntry& entry) {
    return std::pair(entry.batch, entry.first_row);
  };
  for (MatchEntry& entry : entries) {
    require(entry.rows != 0, "The device returned an empty entry.");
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

Runner::Runner(Device& device, const OpenScan& request, const BuiltProgram& program,
               std::function<bool()> is_abandoned)
    : device_(device),
      program_(program),
      kernel_(program.program, "pipeline"),
      is_abandoned_(std::move(is_abandoned)),
      least_tasks_(size_t{4} * device.info().compute_units) {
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
  served_ns_ += nanoseconds;
  if (tasks < paced_tasks_ && nanoseconds < kBusyLaunchNs) return;
  *program_.task_ns = nanoseconds / tasks + 1;
  paced_tasks_ = std::min(tasks_in_time(nanoseconds / tasks + 1), kMaxLaunchGrowth * paced_tasks_);
}

void Runner::run(Lane& lane, std::vector<Task> tasks, Launch launch, JobState& job) {
  require(job.request.arguments.size() >= argument_words_, "The threshold has no arguments.");
  std::unique_lock<std::mutex> filling;
  if (built_) filling = std::unique_lock(built_->mutex);
  for (const auto& table : joins_)
    std::ranges::copy(table->buffers(), std::back_inserter(launch.joins));
  if (sink_) sink_->arrange(tasks);

  for (std::span<const Task> rest = tasks; !rest.empty();) {
    const size_t count = std::min(
        {rest.size(), most_tasks_, paced_tasks_, sink_ ? sink_->useful_tasks() : SIZE_MAX});
    const bool is_small = !fans_out_ && 2 * count <= device_.info().compute_units;
    const Turnstile::Turn turn =
        is_small ? device_.turnstile().enter_beside() : device_.turnstile().enter(served_ns_);
    if (is_abandoned_())
      throw DeviceError({sqlstate::kConnectionFailure, "the backend has hung up"});
    const Stopwatch elapsed;
    journal::Running running(program_.id);
    bool has_room = false;
    try {
      has_room = run_launch(lane, {rest.begin(), rest.begin() + count}, launch, job);
    } catch (const cl::Error& error) {
      if (!is_out_of_memory(error)) running.blame();
      throw;
    }
    if (!has_room) {
      if (count == 1) throw TooLarge{};
      most_tasks_ = (count + 3) / 4;
      continue;
    }
    rest = rest.subspan(count);
    pace(count, elapsed.nanoseconds());
  }
  if (sink_) sink_->finish_job(lane, job);
}

bool Runner::run_launch(Lane& lane, std::vector<Task> tasks, Launch& launch, JobState& job) {
  std::vector<int64_t> arguments = job.request.arguments;
  std::vector<MatchEntry> found;
  while (!tasks.empty()) {
    uint64_t rows = 0;
    for (const Task& task : tasks) rows += task.end - task.begin;
    if (sink_) {
      sink_->set_arguments(arguments);
      launch.target = sink_->prepare(lane, rows, tasks.size());
    }
    launch.tasks = tasks;
    launch.arguments = arguments;
    enqueue_launch(lane, kernel_, program_.shape, program_.group_size, launch);
    if (sink_) sink_->follow(lane);

    std::vector<MatchEntry> entries;
    const OutputHeader header = lane.read_output(&entries);
    if (sink_ && header.overflow != 0) {
      if (!sink_->make_room(lane, header)) return false;
      continue;
    }
    // A row that turned out unsure may have sent some of its matches to the sink already.
    const bool is_tainted = fans_out_ && !entries.empty();
    if (is_tainted) tasks = without_rechecks(tasks, entries);
    found.insert(found.end(), entries.begin(), entries.end());
    if (is_tainted) continue;

    if (sink_) sink_->accept(lane, header);
    for (size_t at = 0; at < header.joined.size(); ++at) job.result.joined[at] += header.joined[at];
    break;
  }
  job.entries.insert(job.entries.end(), found.begin(), found.end());
  return true;
}

}  // namespace offload
