#include "planner/scan_cost.h"

#include <algorithm>
#include <cmath>

#include "heap/segments.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/paths.h>
#include <utils/spccache.h>
}

namespace offload {
namespace {

// In units of cpu_tuple_cost, which a sequential scan spends about 30 ns on.
constexpr double kSetup = 30000;  // generating the kernel, and the round trips to the server
constexpr double kExtractRow = 0.15;
constexpr double kExtractValue = 0.08;
constexpr double kFetchRow = 1.3;
constexpr double kFetchPage = 15;
constexpr double kCheckPage = 20;  // for its LSN
constexpr double kHostColumnRow = 1;
constexpr double kSubtransaction = 100;
// PostgreSQL prices a regular expression like an addition. That matters only for the rows on which
// it would not have made the call.
constexpr double kNeedlessCall = 30;

// The share of PostgreSQL's cost for a condition that a device still spends.
constexpr double kGpuShare = 0.002;
constexpr double kCpuShare = 0.05;

double parallel_divisor(int workers) {
  if (workers == 0) return 1;
  return workers + (parallel_leader_participation ? std::max(0.0, 1 - 0.3 * workers) : 0);
}

// What computing the column costs for a row that is read from the heap.
Cost cost_per_row(PlannerInfo* root, RelOptInfo* table, const HostExpression& column) {
  List* earlier = pg::to_list(column.earlier_conditions);
  const double reached = pg::call(clauselist_selectivity, root, earlier, 0, JOIN_INNER, nullptr);
  QualCost own;
  pg::call(cost_qual_eval_node, &own, pg::as<Node>(column.expression), root);
  if (!column.is_guarded)
    return own.per_tuple + cpu_tuple_cost * (kHostColumnRow + (1 - reached) * kNeedlessCall);
  QualCost guard;
  pg::call(cost_qual_eval, &guard, earlier, root);
  return guard.per_tuple + reached * own.per_tuple +
         cpu_tuple_cost *
             (kHostColumnRow + kSubtransaction * table->pages / std::max(table->tuples, 1.0));
}

}  // namespace

ScanCost::ScanCost(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan,
                   const ResidentPages& resident, bool on_gpu)
    : table_(table) {
  List* on_device = NIL;
  List* on_host = NIL;
  for (const PlacedCondition& condition : scan.conditions) {
    List*& side = condition.placement == Placement::Host ? on_host : on_device;
    side = pg::call(lappend, side, condition.clause);
  }
  QualCost device_cost;
  QualCost host_cost;
  pg::call(cost_qual_eval, &device_cost, on_device, root);
  pg::call(cost_qual_eval, &host_cost, on_host, root);
  const double matches =
      table->tuples * pg::call(clauselist_selectivity, root, on_device, 0, JOIN_INNER, nullptr);
  const double pages = table->pages;
  const std::optional<GroupSink>& sink = scan.lowered.pipeline.sink;
  const bool fetches = !sink && (on_host != NIL || table->reltarget->exprs != NIL);
  const double sink_cost = sink ? matches * sink->shape().words * cpu_operator_cost : 0;
  const double matched_share = fetches ? -std::expm1(-matches / std::max(pages, 1.0)) : 0;
  const double fetched_pages = resident.usable * matched_share;
  const double streamed_pages = std::max(0.0, pages - resident.usable);
  const double streamed_rows = table->tuples * streamed_pages / std::max(pages, 1.0);

  double page_cost = 0;
  pg::call(get_tablespace_page_costs, table->reltablespace, nullptr, &page_cost);

  pages_to_visit_ = streamed_pages + resident.to_check + fetched_pages;
  startup_ = cpu_tuple_cost * kSetup + device_cost.startup + host_cost.startup +
             table->reltarget->cost.startup;
  serial_ = page_cost * (streamed_pages + fetched_pages) +
            (table->tuples * device_cost.per_tuple + sink_cost) * (on_gpu ? kGpuShare : kCpuShare);
  parallel_ =
      streamed_rows * cpu_tuple_cost * (kExtractRow + kExtractValue * scan.lowered.columns.size()) +
      resident.to_check * cpu_tuple_cost * kCheckPage;
  for (const auto& column : scan.lowered.host_expressions)
    parallel_ += streamed_rows * cost_per_row(root, table, *column);
  if (sink) return;
  parallel_ += matches * (cpu_tuple_cost * kFetchRow + host_cost.per_tuple) +
               pages * matched_share * cpu_tuple_cost * kFetchPage +
               table->rows * table->reltarget->cost.per_tuple;
}

void ScanCost::apply_to(Path* path) const {
  const double divisor = parallel_divisor(path->parallel_workers);
  const Cost run = serial_ + parallel_ / divisor;
  // The first row comes after the first segment.
  const double first_share =
      std::min(1.0, static_cast<double>(kSegmentBlocks) / std::max(table_->pages, 1U));
  path->rows = clamp_row_est(
      (path->param_info != nullptr ? path->param_info->ppi_rows : table_->rows) / divisor);
  path->startup_cost = startup_ + run * first_share;
  path->total_cost = startup_ + run;
}

int ScanCost::useful_workers() const {
  if (pages_to_visit_ < std::min<double>(table_->pages, min_parallel_table_scan_size)) return 0;
  return compute_parallel_worker(table_, pages_to_visit_, -1, max_parallel_workers_per_gather);
}

Cost least_offload_cost() { return cpu_tuple_cost * kSetup * 3; }

}  // namespace offload
