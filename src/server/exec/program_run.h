#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "server/exec/runner.h"
#include "server/exec/table_feed.h"

namespace offload {

// One run of a program, a step at a time. Several connections may feed a step, and take turns.
// Whatever uses the device may throw TooLarge.
class ProgramRun {
 public:
  // Tells whether the backend that is being served has hung up.
  using IsAbandoned = std::function<bool()>;

  static std::shared_ptr<ProgramRun> open(Device& device, OpenProgram request);
  // Throws DeviceError unless a run of that name is open.
  static std::shared_ptr<ProgramRun> find(uint64_t name);

  ProgramRun(Device& device, OpenProgram request);
  ProgramRun(const ProgramRun&) = delete;
  ProgramRun& operator=(const ProgramRun&) = delete;
  ~ProgramRun();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const BuildRequest& build() const { return request_.build; }
  // Starts the builds. Throws what one of them threw, if it failed.
  ProgramState kernels(bool waits, const IsAbandoned& is_abandoned);

  // For how long both ends of the connection may poll for each other before they sleep.
  [[nodiscard]] std::chrono::microseconds spin() const;
  std::vector<uint64_t> relation_bytes();

  void start_step(StartStep request);
  JobResult run_job(RunJob job, TableFeed& feed, const IsAbandoned& is_abandoned);
  Rows fetch_rechecks(const IsAbandoned& is_abandoned);
  Rows fetch_ties(const IsAbandoned& is_abandoned);
  void add_rows(Rows rows, const IsAbandoned& is_abandoned);
  void copy_relation(const CopyRelation& request, const IsAbandoned& is_abandoned);
  LookedUp look_up(const LookUp& request, const IsAbandoned& is_abandoned);
  Rows fetch_rows(const FetchRows& request, const IsAbandoned& is_abandoned);

 private:
  // The step that is under way.
  struct Running {
    uint32_t number;
    std::vector<int64_t> arguments;
    // What the step's target had before the step.
    uint64_t earlier_rows = 0;
    uint64_t earlier_heap_bytes = 0;
    std::optional<Runner> runner;
    std::deque<int64_t> rechecks;  // row ids, or the numbers of the source's rows
  };

  Running& running();
  const Step& step() { return request_.program.steps[running().number]; }
  Relation& target();
  Relation& complete_relation(RelationId id, ScheduledQueue& queue);
  const JoinIndex& index_for(uint32_t join, ScheduledQueue& queue);
  void run_kernel(const RunJob& job, TableFeed& feed, ScheduledQueue& queue, JobState& state);
  // Returns nothing unless the job alone fills a build side that may be kept.
  std::optional<std::string> build_key(const RunJob& job, const TableFeed& feed,
                                       size_t first_batch);
  bool reuse_build(const std::string& key, JobResult& result);
  void keep_build(RelationId id, const JoinIndex& index);
  void note_rechecks(const std::vector<MatchEntry>& entries);
  Rows counted(Rows rows);

  Device& device_;
  OpenProgram request_;
  std::vector<std::optional<StepKernel>> kernels_;  // the kernel of each step that has one
  bool has_asked_ = false;

  std::mutex mutex_;  // this lock is taken before any command queue
  uint64_t served_ns_ = 0;
  std::vector<std::shared_ptr<Relation>> relations_;
  // The build sides that are offered to the cache once they have an index, with their keys.
  std::map<RelationId, std::pair<std::string, BuildCache::Build>> new_builds_;
  std::vector<BatchOrigin> batches_;  // the batches, by the numbers that row ids have
  std::optional<Running> running_;
};

}  // namespace offload
