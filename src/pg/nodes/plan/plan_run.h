#pragma once

#include "pg/nodes/argument_values.h"
#include "pg/nodes/device_attempt.h"
#include "pg/nodes/plan/host_step.h"
#include "pg/nodes/plan/result_store.h"
#include "pg/nodes/plan/table_claims.h"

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
    // Memory for the values of subqueries, which the outputs may need.
    MemoryContext lasting_memory;
    DeviceAttempt* attempt;                  // the statement's attempt, under `auto`
    std::span<const PlannedDevice> helpers;  // the devices that share the largest scan
    size_t& running_step;
  };

  PlanRun(RunContext& run, Surroundings surroundings)
      : run_(run), around_(std::move(surroundings)) {}

  void execute();

 private:
  void open_program();
  void run_step(size_t position, ResultStore* results);
  // Runs the step once for each combination of its inputs' passes.
  void finish_step(size_t position, ResultStore* results);
  void run_pass(size_t position, ResultStore* results, bool is_first);
  void for_each_filler(RelationId relation, const std::function<void(size_t)>& visit) const;
  void start_step(size_t position, bool starts_again = false);
  // Returns false if the step has to start again, because a subquery has got its value.
  bool try_step(size_t position, ResultStore* results);
  // The next five functions are in plan_run_tables.cpp.
  bool feed_tables(size_t position, HostStep& host, ResultStore* results);
  [[nodiscard]] bool needs_match_in_empty_relation(const Step& step) const;
  std::vector<FedTable> tables_to_feed(size_t position, bool& has_pruned);
  [[nodiscard]] uint64_t rows_for_one_run(size_t position) const;
  // Stops early once the sink has that many rows, and leaves `next` at the first segment that is
  // left.
  bool feed_until(size_t position, HostStep& host, std::span<const FedTable> tables,
                  uint64_t most_rows, SegmentCounter& next);
  // feed_spread is in plan_run_spread.cpp.
  bool feed_spread(size_t position, HostStep& host, std::span<const FedTable> tables);
  void upload(const UploadOperator& upload, HostStep& host);
  // Returns as try_step does.
  bool settle_rechecks(size_t position, HostStep& host, Connection& device);
  // The rest is in plan_run_rows.cpp. With `asks_ahead`, a reply is on its way while `take` runs,
  // so that must neither use the connection nor throw a Fallback, after which the connection is
  // kept.
  void for_each_reply(FetchRows request, bool asks_ahead,
                      const std::function<void(const Rows&)>& take);
  void add_parts(const LoweredGroups& lowered, const Rows& parts);
  void merge_parts(const LoweredGroups& groups);
  void fetch_results(size_t position, ResultStore& results);
  void keep_scalar(const LoweredResult& result, ResultStore& rows);

  RunContext& run_;
  Surroundings around_;
  std::deque<ArgumentValues> arguments_;  // the arguments of each step
  uint64_t largest_relation_bytes_ = 0;
  std::optional<OpenProgram> opened_;  // the request that opened the program, if there are helpers
  std::map<RelationId, int> readers_left_;
  std::vector<RelationId> emptied_;  // the relations to be emptied when the next step starts
  std::set<RelationId> may_have_rows_;
  // The input for the step of a HostOperator.
  std::pair<const LoweredResult*, ResultStore*> host_input_;
  bool has_started_again_ = false;  // the present step has started again, after pruning
};

}  // namespace offload
