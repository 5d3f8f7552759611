#include "server/runner.h"

#include <algorithm>
#include <bit>

#include "columns/arguments.h"
#include "server/require.h"
#include "server/sinks.h"
#include "support/stopwatch.h"

namespace offload {
namespace {

// A launch cannot be cancelled. Only a join that fans out makes its length hard to foresee.
constexpr uint64_t kLaunchNs = 20'000'000;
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
    : kernel_(program.program, "pipeline"),
      shape_(program.shape),
      group_size_(program.group_size),
      is_abandoned_(std::move(is_abandoned)) {
  const PipelineShape& pipeline = request.pipeline;
  require(request.joins.size() == pipeline.joins, "A join has no table.");
  for (const JoinTableId id : request.joins) {
    const JoinTable& table = *joins_.emplace_back(device.join_tables().find(id));
    require(table.is_indexed(), "A join's table is not complete.");
    fans_out_ = fans_out_ || table.fans_out();
  }
  if (fans_out_) most_tasks_ = size_t{4} * device.info().compute_units;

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

void Runner::run(Lane& lane, std::vector<Task> tasks, Launch launch, JobState& job) {
  require(job.request.arguments.size() >= argument_words_, "The threshold has no arguments.");
  std::unique_lock<std::mutex> filling;
  if (built_) filling = std::unique_lock(built_->mutex);
  for (const auto& table : joins_)
    std::ranges::copy(table->buffers(), std::back_inserter(launch.joins));
  if (sink_) sink_->arrange(tasks);

  for (std::span<const Task> rest = tasks; !rest.empty();) {
    const size_t count =
        std::min({rest.size(), most_tasks_, sink_ ? sink_->useful_tasks() : SIZE_MAX});
    const Stopwatch elapsed;
    if (!run_launch(lane, {rest.begin(), rest.begin() + count}, launch, job)) {
      if (count == 1) throw TooLarge{};
      most_tasks_ = (count + 3) / 4;
      continue;
    }
    rest = rest.subspan(count);
    if (fans_out_ && count == most_tasks_)
      most_tasks_ = std::clamp<size_t>(count * kLaunchNs / (elapsed.nanoseconds() + 1),
                                       (count + 1) / 2, kMaxLaunchGrowth * count);
    if (!rest.empty() && is_abandoned_())
      throw DeviceError({sqlstate::kConnectionFailure, "the backend has hung up"});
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
    enqueue_launch(lane, kernel_, shape_, group_size_, launch);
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
