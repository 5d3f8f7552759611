#include "server/exec/program_run.h"

#include <algorithm>
#include <numeric>

#include "ir/join_filter.h"
#include "server/policy/host_limits.h"
#include "server/service/require.h"

namespace offload {
namespace {

// Under `auto`, many scans may come and go during one build.
constexpr std::chrono::milliseconds kHangUpCheck(20);
// The backend would take far longer over more rechecks than PostgreSQL's own plan does.
constexpr size_t kMaxRechecks = size_t{1} << 24;
// The time within which the other end of a connection usually has its next message.
constexpr std::chrono::microseconds kBriefSpin(200);
// Most of a GPU's jobs end within this time, and leave the cores idle meanwhile.
constexpr std::chrono::microseconds kGpuSpin(2000);

struct NamedRuns {
  std::mutex mutex;
  std::map<uint64_t, std::weak_ptr<ProgramRun>> runs;
};

NamedRuns& named_runs() {
  static NamedRuns all;
  return all;
}

void check_program(const Program& program) {
  const auto exists = [&](RelationId id) { return id < program.relations.size(); };
  for (const RelationPlan& relation : program.relations) {
    require(relation.layout.words() > 0 && relation.layout.words() <= kMaxRowWords,
            "A relation's rows have too many words, or none.");
  }
  for (const Step& step : program.steps) {
    require(step.probes.size() == step.pipeline.joins.size() && step.probes.size() <= kMaxJoins,
            "A step's joins and indexes differ in number, or are too many.");
    require(std::ranges::all_of(step.probes, exists, &IndexKey::relation) &&
                (!step.source || exists(*step.source)) && (!step.target || exists(*step.target)),
            "A step names a relation that does not exist.");
    const auto is_node = [&](NodeId id) { return id < step.pipeline.graph.size(); };
    require(std::ranges::all_of(step.pipeline.roots(), is_node),
            "A step names a node that does not exist.");
  }
}

}  // namespace

std::shared_ptr<ProgramRun> ProgramRun::open(Device& device, OpenProgram request) {
  check_program(request.program);
  const uint64_t name = request.name;
  auto run = std::make_shared<ProgramRun>(device, std::move(request));
  if (name == 0) return run;
  const std::lock_guard lock(named_runs().mutex);
  std::erase_if(named_runs().runs, [](const auto& entry) { return entry.second.expired(); });
  named_runs().runs[name] = run;
  return run;
}

std::shared_ptr<ProgramRun> ProgramRun::find(uint64_t name) {
  const std::lock_guard lock(named_runs().mutex);
  if (std::shared_ptr<ProgramRun> run = named_runs().runs[name].lock()) return run;
  throw DeviceError({sqlstate::kConnectionFailure, "the compute server has lost a query's program",
                     "", "The server restarts by itself, so run the query again."});
}

ProgramRun::ProgramRun(Device& device, OpenProgram request)
    : device_(device),
      request_(std::move(request)),
      kernels_(request_.program.steps.size()),
      relations_(request_.program.relations.size()) {
  for (size_t number = 0; number < kernels_.size(); ++number) {
    const Pipeline& pipeline = request_.program.steps[number].pipeline;
    if (pipeline.has_kernel) kernels_[number].emplace(device, pipeline, request_.shape, build());
  }
  if (!kernels_.empty()) ++device_.tallies().row().open_scans;
}

ProgramRun::~ProgramRun() {
  if (!kernels_.empty()) --device_.tallies().row().open_scans;
}

ProgramState ProgramRun::kernels(bool waits, const IsAbandoned& is_abandoned) {
  bool were_built = true;
  for (std::optional<StepKernel>& kernel : kernels_)
    were_built = (!kernel || kernel->is_ready()) && were_built;
  if (!std::exchange(has_asked_, true) && build().statement != 0 && (were_built || !waits))
    device_.tallies().add(were_built ? Tally::ProgramHits : Tally::NotBuilt);
  if (!waits && !were_built) return {};

  ProgramState state{.ready = true,
                     .largest_relation_bytes = device_.scratch().largest(),
                     .spin_us = static_cast<uint32_t>(spin().count())};
  for (std::optional<StepKernel>& kernel : kernels_) {
    while (kernel && !kernel->is_ready()) {
      if (is_abandoned() || kernel->has_lost_its_build()) return {};
      kernel->wait(kHangUpCheck);
    }
    state.interprets = state.interprets || (kernel && !kernel->has_fused());
  }
  return state;
}

std::chrono::microseconds ProgramRun::spin() const {
  if (kernels_.empty() || !has_cores_to_spin(device_.tallies().row().open_scans)) return {};
  return device_.info().is_gpu ? kGpuSpin : kBriefSpin;
}

std::vector<uint64_t> ProgramRun::relation_bytes() {
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> bytes(relations_.size());
  std::ranges::transform(relations_, bytes.begin(),
                         [](const auto& one) { return one ? one->list().held_bytes() : 0; });
  return bytes;
}

ProgramRun::Running& ProgramRun::running() {
  require(running_.has_value(), "No step has started.");
  return *running_;
}

void ProgramRun::start_step(StartStep request) {
  const std::lock_guard lock(mutex_);
  require(request.step < kernels_.size(), "The program has no such step.");
  const std::optional<RelationId> id = request_.program.steps[request.step].target;
  if (request.starts_again && id && running().earlier_rows == 0) {
    request.emptied.push_back(*id);
  } else if (request.starts_again && id) {
    relations_[*id]->list_.resize(running_->earlier_rows, running_->earlier_heap_bytes);
  }
  running_.reset();
  for (const RelationId emptied : request.emptied) {
    new_builds_.erase(emptied);
    relations_.at(emptied).reset();
  }
  running_.emplace(Running{request.step, std::move(request.arguments)});
  if (!id || !relations_[*id]) return;
  running_->earlier_rows = relations_[*id]->list().rows();
  running_->earlier_heap_bytes = relations_[*id]->list().heap_bytes();
}

Relation& ProgramRun::target() {
  require(step().target.has_value(), "The step has no target.");
  std::shared_ptr<Relation>& relation = relations_[*step().target];
  if (relation) return *relation;
  const RelationPlan& plan = request_.program.relations[*step().target];
  const std::optional<StepKernel>& kernel = kernels_[running().number];
  const std::optional<RelationSizes> last =
      kernel ? kernel->record().sizes_after(plan.expected_rows) : std::nullopt;
  if (plan.window) {
    relation = make_window_relation(device_, plan, request_.program.windows.at(*plan.window), last);
  } else if (plan.layout.has_groups()) {
    relation = make_group_relation(device_, plan, request_.shape, last);
  } else if (plan.top.count != 0) {
    relation = make_top_relation(device_, plan, request_.shape);
  } else {
    relation = std::make_unique<Relation>(device_, plan, last);
  }
  return *relation;
}

Relation& ProgramRun::complete_relation(RelationId id, ScheduledQueue& queue) {
  require(id < relations_.size(), "The program has no such relation.");
  const RelationPlan& plan = request_.program.relations[id];
  std::shared_ptr<Relation>& relation = relations_[id];
  // No job has run for an empty table.
  if (!relation && plan.layout.has_groups() && !plan.window)
    relation = make_group_relation(device_, plan, request_.shape, std::nullopt);
  if (!relation) relation = std::make_unique<Relation>(device_, plan, std::nullopt);
  if (relation->is_complete_) return *relation;

  const Scheduler::Turn turn = queue.take_turn(relation->size() < kGpuTaskRows);
  relation->complete(queue.get());
  for (size_t number = 0; number < kernels_.size(); ++number) {
    if (request_.program.steps[number].target == id && kernels_[number])
      kernels_[number]->record().note_sizes(plan.expected_rows, relation->sizes());
  }
  return *relation;
}

const JoinIndex& ProgramRun::index_for(uint32_t join, ScheduledQueue& queue) {
  require(join < step().probes.size(), "The step has no such join.");
  const IndexKey key = step().probes[join];
  Relation& relation = complete_relation(key.relation, queue);
  const uint32_t filter_word =
      filter_of(step().pipeline, join).value_or(JoinFilter{}).word.value_or(key.word);
  const JoinIndex& index = relation.index(queue, key.word, filter_word);
  keep_build(key.relation, index);
  return index;
}

JobResult ProgramRun::run_job(RunJob job, TableFeed& feed, const IsAbandoned& is_abandoned) {
  const std::lock_guard lock(mutex_);
  const std::span<std::byte> streamed = feed.streamed_by(job);
  ScheduledQueue queue(device_, is_abandoned, served_ns_, streamed);
  if (request_.is_timed) queue.time_commands();
  JobState state;
  if (!kernels_.empty()) {
    if (!job.arguments.empty()) running().arguments = std::move(job.arguments);
    state.arguments = running().arguments;
    run_kernel(job, feed, queue, state);
  }
  state.result.is_cache_full =
      !feed.update_cache(job, [&]() -> CommandQueue& { return queue.get(); });
  const CommandQueue::Times times = queue.release();
  served_ns_ = queue.served_ns();

  JobResult& result = state.result;
  result.transfer_ns = times.transfer_ns;
  result.kernel_ns = times.kernel_ns;
  uint64_t rechecks = 0;
  for (const MatchEntry& entry : state.entries) rechecks += std::popcount(entry.rechecks);
  const Tallies tallies = device_.tallies();
  tallies.add(Tally::Rechecks, rechecks);
  tallies.add(Tally::Rows, std::accumulate(result.rows.begin(), result.rows.end(), uint64_t{0}));
  tallies.add(Tally::BytesIn, streamed.size());
  tallies.add(Tally::BytesOut, std::span(result.matches).size_bytes());
  tallies.add(Tally::KernelNs, result.tiers.interpreted_ns + result.tiers.fused_ns);
  return std::move(result);
}

void ProgramRun::run_kernel(const RunJob& job, TableFeed& feed, ScheduledQueue& queue,
                            JobState& state) {
  std::optional<StepKernel>& kernel = kernels_[running().number];
  require(kernel.has_value(), "The step has no kernel.");
  std::vector<const JoinIndex*> indexes;
  for (uint32_t join = 0; join < step().probes.size(); ++join) {
    indexes.push_back(&index_for(join, queue));
    state.result.indexes[join] = indexes.back()->description();
  }

  const size_t earlier_batches = batches_.size();
  JobTasks work{task_rows(request_.shape), batches_};
  Launch launch;
  if (const std::optional<RelationId> source = step().source) {
    const RowList& list = complete_relation(*source, queue).list();
    batches_.emplace_back();
    work.add_rows(1, list.rows());
    launch.memories[1] = list.buffer();
    launch.memories[2] = list.heap();
  } else {
    feed.add_tasks(job, work);
    state.chunks = {work.chunks,
                    work.chunks.size() / std::max<size_t>(1, batches_.size() - earlier_batches)};
  }
  const std::optional<std::string> key = build_key(job, feed, earlier_batches);
  if (!key || !reuse_build(*key, state.result)) {
    std::optional<Runner>& runner = running().runner;
    if (!runner)
      runner.emplace(device_, *kernel, std::move(indexes), step().target ? &target() : nullptr);
    runner->run(queue, std::move(work.tasks), std::move(launch), state);
    // The backend adds the rows that it rechecks.
    if (key && state.entries.empty())
      new_builds_[*step().target] = {
          *key, {relations_[*step().target], state.result.counted, feed.directories_of(job)}};
  }

  state.result.rows = std::move(work.rows);
  if (step().target) {
    note_rechecks(state.entries);
  } else {
    state.result.matches = locate_matches(state.entries, batches_);
  }
  state.result.rechecks = running().rechecks.size();
  if (!step().pipeline.has_row_ids()) batches_.resize(earlier_batches);
}

void ProgramRun::note_rechecks(const std::vector<MatchEntry>& entries) {
  std::deque<int64_t>& rechecks = running().rechecks;
  const size_t earlier = rechecks.size();
  for (const MatchEntry& entry : entries) {
    for (uint32_t bits = entry.rechecks; bits != 0; bits &= bits - 1) {
      const uint32_t row = entry.first_row + std::countr_zero(bits);
      rechecks.push_back(step().source ? row : locate_row(entry.batch, row, batches_));
    }
    if (rechecks.size() > kMaxRechecks) throw TooLarge{"the device is unsure of too many rows"};
  }
  std::sort(rechecks.begin() + earlier, rechecks.end());
}

}  // namespace offload
