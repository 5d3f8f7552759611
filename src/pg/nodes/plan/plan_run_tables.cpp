// The steps of a PlanRun that read tables.
#include "pg/compat/partition_pruning.h"
#include "pg/nodes/column_ranges.h"
#include "pg/nodes/plan/feed_workers.h"
#include "pg/nodes/plan/plan_run.h"

namespace offload {
namespace {

// A relation grows by copying, and is sorted beside itself.
constexpr uint64_t kRunsPerLargestRelation = 8;
constexpr uint64_t kUsualTextBytes = 32;
// Jobs that are under way add their rows after a run is found to be full.
constexpr uint64_t kJobsPerRun = 2;

}  // namespace

bool PlanRun::needs_match_in_empty_relation(const Step& step) const {
  for (size_t join = 0; join < step.probes.size(); ++join) {
    if (!keeps_unmatched(step.pipeline.joins[join].kind) &&
        !may_have_rows_.contains(step.probes[join].relation))
      return true;
  }
  return false;
}

std::vector<FedTable> PlanRun::tables_to_feed(size_t position, bool& has_pruned) {
  const std::vector<ScannedTable>& scanned =
      run_.plan.steps[position].leaf->as<ScanOperator>()->tables;
  StepCounters& counters = around_.counters[position];
  counters.tables.resize(scanned.size());
  // PostgreSQL's hash join does not read its table either if the build side is empty.
  if (needs_match_in_empty_relation(run_.plan.program.steps[position])) return {};
  std::map<const PartitionPruneInfo*, std::set<int>> pruned;
  const auto is_pruned = [&](const PrunableMember& member) {
    if (!pruned.contains(member.pruning))
      pruned[member.pruning] =
          pg::pruned_members(&run_.node->ss.ps, member.pruning, pg::kRunTimeSteps);
    return pruned[member.pruning].contains(member.position);
  };
  std::vector<FedTable> tables;
  for (uint32_t number = 0; number < scanned.size(); ++number) {
    if (scanned[number].is_pruned || std::ranges::any_of(scanned[number].members, is_pruned))
      continue;
    counters.scanned.insert(number);
    const HeapScan& heap = run_.heap(scanned[number]);
    pg::call([&] { pgstat_count_heap_scan(heap.relation); });
    tables.push_back({scanned[number].oid, number, heap.blocks,
                      (tables.empty() ? 0 : tables.back().end) + segment_count(heap.blocks)});
  }
  has_pruned = !pruned.empty();
  return tables;
}

uint64_t PlanRun::rows_for_one_run(size_t position) const {
  const Program& program = run_.plan.program;
  const RelationPlan& target = program.relations[program.steps[position].target.value()];
  if (target.top.rank_words != 0) return UINT64_MAX;
  return largest_relation_bytes_ / kRunsPerLargestRelation / run_.plan.run_divisor /
             (target.layout.words() * sizeof(int64_t) +
              target.layout.texts.count() * kUsualTextBytes) +
         1;
}

// A result of any size leaves the device in runs, each from the next segments.
bool PlanRun::feed_tables(size_t position, HostStep& host, ResultStore* results) {
  bool has_pruned = false;
  const std::vector<FedTable> tables = tables_to_feed(position, has_pruned);
  if (tables.empty()) return true;
  // Pruning may have run a subquery.
  if (has_pruned && arguments_[position].awaits_subquery() &&
      !std::exchange(has_started_again_, true))
    return false;
  const uint64_t most_rows = results != nullptr ? rows_for_one_run(position) : UINT64_MAX;
  if (opened_ && position == run_.plan.largest_scan() && !arguments_[position].awaits_subquery() &&
      run_.plan.program.relations[run_.plan.program.steps[position].target.value()].expected_rows <
          most_rows)
    return feed_spread(position, host, tables);
  for (SegmentCounter next = 0;;) {
    if (!feed_until(position, host, tables, most_rows, next)) return false;
    if (results == nullptr || next >= tables.back().end) return true;
    fetch_results(position, *results);
    start_step(position);
  }
}

bool PlanRun::feed_until(size_t position, HostStep& host, std::span<const FedTable> tables,
                         uint64_t most_rows, SegmentCounter& next) {
  const LoweredStep& step = run_.plan.steps[position];
  const Step& program_step = run_.plan.program.steps[position];
  const std::vector<ScannedTable>& scanned = step.leaf->as<ScanOperator>()->tables;
  StepCounters& counters = around_.counters[position];
  // Until a subquery has run, the rows that need it are rechecks. The first of them runs it.
  const ArgumentValues& arguments = arguments_[position];
  const bool is_waiting = arguments.awaits_subquery();
  // Workers would fill the device sooner than this process could empty it.
  const bool is_cramped = most_rows != UINT64_MAX && run_.plan.run_divisor != 1;
  const bool allows_workers =
      !is_waiting && !is_cramped && next == 0 &&
      run_.plan.program.relations[program_step.target.value()].expected_rows < most_rows;
  const std::vector<ColumnRange> ranges = required_ranges(program_step.pipeline, arguments.block());
  TableClaims claims(run_.connection, {step.scan.columns, ranges},
                     JobSizing(run_.device, is_waiting ? 1 : SIZE_MAX, most_rows / kJobsPerRun),
                     tables,
                     [&](const FedTable& table) { return run_.heap(scanned[table.number]); });
  const auto is_full = [&] {
    return claims.totals().counted[program_step.pipeline.sink_counter()] >= most_rows;
  };
  std::optional<FeedWorkers> workers;
  try {
    for (bool has_more = true; has_more && (workers || !is_full());) {
      if (!workers && allows_workers) {
        if (const int count = FeedWorkers::wanted(run_, position, claims.pages_to_read(next))) {
          // Without this wait a worker's job could overtake StartStep, and go to the step before.
          claims.wait(false);
          run_.connection.ask<Synchronized>(Synchronize{});
          workers.emplace(run_, position, count, tables, ranges, next.exchange(tables.back().end));
        }
      }
      has_more = claims.feed(workers ? workers->next_segment() : next);
      if (is_waiting || is_cramped) claims.wait(false);
      if (is_waiting && claims.take_rechecks() && !settle_rechecks(position, host, run_.connection))
        return false;
    }
    // What the largest scan finds is as good as the query's result, which is never kept.
    if (!workers && most_rows == UINT64_MAX && position != run_.plan.largest_scan())
      claims.allow_reuse(GetUserId());
    claims.wait(true);
    if (workers) workers->finish(counters);
  } catch (const DeviceError&) {
    if (workers) workers->stop();
    claims.add_to(counters.jobs, counters.tables);
    throw;
  }

  claims.add_to(counters.jobs, counters.tables);
  return (!workers && !claims.take_rechecks()) || settle_rechecks(position, host, run_.connection);
}

}  // namespace offload
