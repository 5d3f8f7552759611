#pragma once

#include "pg/nodes/argument_values.h"
#include "pg/nodes/device_attempt.h"
#include "pg/nodes/plan/host_step.h"
#include "pg/nodes/plan/result_store.h"

namespace offload {

// Runs a program's steps in order, and leaves its result in a store. It throws Fallback or
// DeviceError, and no row has left the node by then.
class PlanRun {
 public:
  struct Surroundings {
    std::vector<StepCounters>& counters;
    uint64_t& build_ns;
    ResultStore& results;
    ProjectionInfo* outputs;
    RowLimit limit;
    // Returns a part of the stock subtree, ready for its first row.
    std::function<PlanState*(::Plan*)> start_upload;
    MemoryContext lasting_memory;  // for the values of subqueries, which the outputs may need
    DeviceAttempt* attempt;        // under `auto`
  };

  PlanRun(RunContext& run, Surroundings surroundings)
      : run_(run), around_(std::move(surroundings)) {}

  void execute();

 private:
  void open_program();
  void run_step(size_t position, ResultStore* results);
  // Returns false if the step has to start again, because a subquery has got its value.
  bool try_step(size_t position, ResultStore* results);
  bool feed_tables(size_t position, HostStep& host);
  [[nodiscard]] bool needs_match_in_empty_relation(const Step& step) const;
  void upload(const UploadOperator& upload, HostStep& host);
  // Returns as try_step does.
  bool settle_rechecks(size_t position, HostStep& host);
  void for_each_reply(RelationId relation, const std::function<void(const Rows&)>& take);
  void add_parts(const LoweredGroups& lowered, const Rows& parts);
  void merge_parts(const LoweredGroups& groups);
  void fetch_results(size_t position, ResultStore& results);
  void keep_scalar(const LoweredResult& result, ResultStore& rows);

  RunContext& run_;
  Surroundings around_;
  std::deque<ArgumentValues> arguments_;  // of each step
  std::set<RelationId> may_have_rows_;
  std::pair<const LoweredResult*, ResultStore*> host_input_;  // for the step of a HostOperator
  bool has_started_again_ = false;                            // the present step, after pruning
};

}  // namespace offload
