// Joins that one kernel can do: a table's rows go through each in turn.
#pragma once

#include "planner/join_clauses.h"
#include "planner/pipeline_paths.h"

namespace offload {

// The cheapest that is known for a join relation. Those before it belong to smaller relations.
struct JoinChain {
  const JoinChain* earlier = nullptr;
  RelOptInfo* probe = nullptr;
  PlannedJoin last{};
  PathTarget* columns = nullptr;
  Path* inner_path = nullptr;

  // Of all the joins.
  uint32_t joins = 0;
  size_t nodes = 0;
  bool is_parallel_safe = true;
  Cost filling = 0;
  Cost shared_filling = 0;  // the part of that which a parallel plan divides
  Cost probing = 0;
  Cost total = 0;  // with the scan, in parallel if it can be

  [[nodiscard]] Cost filling_with(int workers) const {
    return filling - shared_filling * (1 - 1 / parallel_divisor(workers));
  }
  // Over one of the probe's scans, without the rows that it returns.
  [[nodiscard]] Cost total_over(const Path* scan) const {
    return scan->total_cost + filling_with(scan->parallel_workers) + probing;
  }
};

// Null if there is none.
const JoinChain* chain_of(const RelOptInfo* joined);
const JoinChain& set_chain(const JoinChain& chain);

// All of a query's joins run on one device, where its largest table is cheapest. Null if there is
// none.
const DeviceInfo* join_device(PlannerInfo* root);

// The scans of a table that is to be probed with, or that is to fill a join's table. Their costs
// leave out the joins. They throw Declined.
const ScanPaths& probe_paths(PlannerInfo* root, RelOptInfo* table);
const ScanPaths& filling_paths(PlannerInfo* root, RelOptInfo* table);

// An OffloadJoin over one of the probe's scans. Its cost leaves out the rows that it returns.
Path* make_join_path(const JoinChain& chain, Path* scan);
// What it costs more to return that many.
Cost cost_of_returning(const JoinChain& chain, double rows);

// For a table or a chain of joins. `rows_back` of the request are the paths' rows. Throws Declined.
ScanPaths make_sink_paths(PlannerInfo* root, RelOptInfo* input, const PipelineRequest& request);

}  // namespace offload
