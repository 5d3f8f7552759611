#include "pg/nodes/plan/feed_workers.h"

#include <cmath>

#include <xxhash.h>

#include "pg/client/server.h"
#include "pg/compat/open_table.h"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_proc.h>
#include <executor/instrument.h>
#include <optimizer/cost.h>
#include <optimizer/paths.h>
#include <tcop/tcopprot.h>
#include <utils/lsyscache.h>
#include <utils/snapmgr.h>
}

namespace offload {

struct SharedFeed {
  uint64_t program;
  uint64_t step;
  uint64_t columns;  // a hash of the columns
  size_t tables;
  size_t ranges;
  bool is_gpu;
  uint32_t compute_units;
  TimeLimit deadline;
  SegmentCounter next_segment;
  std::atomic<bool> has_failed;
  std::array<char, 6> code;
  std::array<char, 256> message;
  std::array<char, 1024> detail;
};

struct WorkerUsage {
  JobTotals jobs;
  BufferUsage buffers;
  WalUsage wal;
};

namespace {

enum SharedPart : uint64 {
  kHeader = 1,
  kTables,
  kRanges,
  kCounters,
  kUsage,
  kPlan,
  kParameters,
  kQuery
};

// A worker lowers the plan by itself, and helps only if it has come to the same columns.
uint64_t hash_of(const std::vector<ColumnSource>& columns) {
  std::string text;
  for (const ColumnSource& column : columns) {
    text +=
        format_text("{} {} {};", column.attribute, column.form,
                    column.computed ? static_cast<int>(nodeTag(column.computed->expression)) : 0);
    if (column.computed) text += column.computed->identity;
  }
  return XXH3_64bits(text.data(), text.size());
}

bool is_parallel_safe(const HostExpression& column) {
  const auto is_unsafe = [](Node* node) {
    return pg::call(
        check_functions_in_node, node,
        +[](Oid function, void*) { return func_parallel(function) != PROPARALLEL_SAFE; }, nullptr);
  };
  return !pg::any_node(column.expression, is_unsafe) &&
         (!column.is_guarded || !pg::any_node(pg::to_list(column.earlier_conditions), is_unsafe));
}

template <typename Part>
Part* part_of(shm_toc* contents, SharedPart key) {
  return static_cast<Part*>(pg::call(shm_toc_lookup, contents, key, false));
}

void feed_tables(SharedFeed& shared, shm_toc* contents, const LoweredStep& step,
                 JobTotals& totals) {
  std::unique_ptr<Connection> connection = connect_to_server(Patience::None);
  if (!connection) return;
  connection->set_deadline(shared.deadline);
  connection->send(JoinProgram{shared.program});
  const std::span tables(part_of<FedTable>(contents, kTables), shared.tables);
  const auto* ranges = part_of<ColumnRange>(contents, kRanges);
  std::deque<pg::OpenTable> opened;
  TableClaims claims(*connection, {step.scan.columns, {ranges, ranges + shared.ranges}},
                     JobSizing({.is_gpu = shared.is_gpu, .compute_units = shared.compute_units}),
                     tables, [&](const FedTable& table) {
                       return HeapScan::begin(opened.emplace_back(table.oid, AccessShareLock).get(),
                                              GetActiveSnapshot());
                     });
  while (claims.feed(shared.next_segment)) continue;
  claims.wait(true);

  totals = claims.totals();
  auto* counters = part_of<ScanCounters>(contents, kCounters);
  for (size_t table = 0; table < tables.size(); ++table)
    counters[table].add_atomically(claims.counters()[table]);
}

}  // namespace

// Each tripling of the pages adds a worker, as for a sequential scan.
int workers_for_pages(double pages, int of_table) {
  if (pages < std::max(1, min_parallel_table_scan_size)) return 0;
  if (of_table >= 0) return std::min(max_parallel_workers_per_gather, of_table);
  const double triplings =
      std::log(pages / std::max(1, min_parallel_table_scan_size)) / std::log(3.0);
  return std::min(max_parallel_workers_per_gather, 1 + static_cast<int>(triplings));
}

int FeedWorkers::wanted(RunContext& run, size_t step, double pages) {
  if (workers_for_pages(pages, -1) == 0 || IsParallelWorker()) return 0;
  const LoweredStep& lowered = run.plan.steps[step];
  const std::vector<ScannedTable>& tables = lowered.leaf->as<ScanOperator>()->tables;
  if (!std::ranges::all_of(
          tables,
          [&](const auto& table) { return run.spec.tables.at(table.entry).allows_workers; }) ||
      !std::ranges::all_of(lowered.scan.host_expressions,
                           [](const auto& one) { return is_parallel_safe(*one); }))
    return 0;
  const auto first = std::ranges::find(tables, false, &ScannedTable::is_pruned);
  return workers_for_pages(pages, RelationGetParallelWorkers(run.heap(*first).relation, -1));
}

FeedWorkers::FeedWorkers(RunContext& run, size_t step, int count, std::span<const FedTable> tables,
                         const std::vector<ColumnRange>& ranges, SegmentNumber next)
    : tables_(tables) {
  const EState* query = run.node->ss.ps.state;
  const char* plan = pg::call([&] {
    return nodeToString(list_make3(run.node->ss.ps.plan, query->es_plannedstmt->subplans,
                                   query->es_plannedstmt->rtable));
  });
  const char* text = query->es_sourceText != nullptr ? query->es_sourceText : "";
  struct Part {
    SharedPart key;
    size_t bytes;
    const void* contents = nullptr;
  };
  const std::array parts{
      Part{kHeader, sizeof(SharedFeed)},
      Part{kTables, tables.size_bytes(), tables.data()},
      Part{kRanges, std::span(ranges).size_bytes(), ranges.data()},
      Part{kCounters, tables.size() * sizeof(ScanCounters)},
      Part{kUsage, count * sizeof(WorkerUsage)},
      Part{kPlan, strlen(plan) + 1, plan},
      Part{kParameters, pg::call(EstimateParamListSpace, query->es_param_list_info)},
      Part{kQuery, strlen(text) + 1, text}};
  pg::call([&] {
    PushActiveSnapshot(query->es_snapshot);
    EnterParallelMode();
    context_ = CreateParallelContext("pg_offload", "pg_offload_feed_main", count);
    for (const Part& part : parts) shm_toc_estimate_chunk(&context_->estimator, part.bytes);
    shm_toc_estimate_keys(&context_->estimator, parts.size());
    InitializeParallelDSM(context_);
    PopActiveSnapshot();
    for (const Part& part : parts) {
      void* memory = shm_toc_allocate(context_->toc, part.bytes);
      part.contents != nullptr ? memcpy(memory, part.contents, part.bytes)
                               : memset(memory, 0, part.bytes);
      shm_toc_insert(context_->toc, part.key, memory);
    }
  });
  auto* parameters = part_of<char>(context_->toc, kParameters);
  pg::call(SerializeParamList, query->es_param_list_info, &parameters);
  usage_ = part_of<WorkerUsage>(context_->toc, kUsage);
  counters_ = part_of<ScanCounters>(context_->toc, kCounters);
  shared_ = new (part_of<void>(context_->toc, kHeader))
      SharedFeed{run.name,
                 step,
                 hash_of(run.plan.steps[step].scan.columns),
                 tables.size(),
                 ranges.size(),
                 run.device.is_gpu,
                 run.device.compute_units,
                 run.connection.deadline(),
                 next};
  pg::call(LaunchParallelWorkers, context_);
}

SegmentCounter& FeedWorkers::next_segment() { return shared_->next_segment; }

void FeedWorkers::finish(StepCounters& counters) {
  pg::call(WaitForParallelWorkersToFinish, context_);
  if (shared_->has_failed)
    throw DeviceError({shared_->code.data(), shared_->message.data(), shared_->detail.data()});
  for (WorkerUsage& usage : std::span(usage_, context_->nworkers_launched)) {
    counters.jobs.add(usage.jobs);
    InstrAccumParallelQuery(&usage.buffers, &usage.wal);
  }
  for (size_t index = 0; index < tables_.size(); ++index)
    counters.tables[tables_[index].number].add_atomically(counters_[index]);
  counters.workers = std::max(counters.workers, context_->nworkers_launched);
  stop();
}

void FeedWorkers::stop() {
  if (context_ == nullptr) return;
  shared_->next_segment = tables_.back().end;
  pg::call([&] {
    WaitForParallelWorkersToFinish(context_);
    DestroyParallelContext(std::exchange(context_, nullptr));
    ExitParallelMode();
  });
}

void feed_in_worker(shm_toc* contents) {
  auto& shared = *part_of<SharedFeed>(contents, kHeader);
  if (shared.next_segment >= part_of<FedTable>(contents, kTables)[shared.tables - 1].end) return;
  debug_query_string = part_of<char>(contents, kQuery);
  pg::call(pgstat_report_activity, STATE_RUNNING, debug_query_string);
  const auto* parts = pg::as<List>(pg::call(stringToNode, part_of<char>(contents, kPlan)));
  const auto* node = pg::as<CustomScan>(linitial(parts));
  auto* statement = pg::make_node<PlannedStmt>(T_PlannedStmt);
  statement->subplans = pg::as<List>(lsecond(parts));
  statement->rtable = pg::as<List>(lthird(parts));
  auto* parameters = part_of<char>(contents, kParameters);

  WorkerUsage& usage = part_of<WorkerUsage>(contents, kUsage)[ParallelWorkerNumber];
  InstrStartParallelQuery();
  try {
    const auto plan =
        lower_again(PlanSpec::from_nodes(node->custom_private), node->scan.plan.lefttree, statement,
                    pg::call(RestoreParamList, &parameters));
    if (shared.step < plan->steps.size() &&
        hash_of(plan->steps[shared.step].scan.columns) == shared.columns)
      feed_tables(shared, contents, plan->steps[shared.step], usage.jobs);
  } catch (const Declined&) {
    // The leader reads what this worker does not.
  } catch (const DeviceError& error) {
    if (!shared.has_failed.exchange(true)) {
      error.report().code.copy(shared.code.data(), shared.code.size() - 1);
      error.report().message.copy(shared.message.data(), shared.message.size() - 1);
      error.report().detail.copy(shared.detail.data(), shared.detail.size() - 1);
    }
  }
  InstrEndParallelQuery(&usage.buffers, &usage.wal);
}

}  // namespace offload
