#include "pg/planner/scan_cost.h"

#include <algorithm>
#include <cmath>

#include "pg/sources/segments.h"

extern "C" {
#include <catalog/pg_statistic.h>
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/paths.h>
#include <utils/spccache.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// These are in units of cpu_tuple_cost.
constexpr double kExtractBytes = 16;  // of a text, that cost as much as a value
constexpr double kFetchRow = 1.3;
constexpr double kFetchPage = 15;
constexpr double kUnknownTextWidth = 32;

// The least that PostgreSQL's own functions take beyond the addition that it prices them as.
constexpr double kHostTextByteNanoseconds = 2;
constexpr double kHostMathsCallNanoseconds = 10;
constexpr double kHostRegexCallNanoseconds = 200;
constexpr double kUnbuiltShare = 0.9;
// Starting a build would show in a short query, which may never come again.
constexpr double kFirstRunSetups = 2;
// PostgreSQL takes costs within 1% as equal, and then prefers an early start or sorted rows. It
// does not divide the cost of reading pages among workers, so with many that 1% can be half of the
// time.
constexpr double kClearMargin = 1.02;

double matched_share(const RelOptInfo* table, double rows) {
  return -std::expm1(-rows / std::max<double>(table->pages, 1));
}

int workers_for(RelOptInfo* table, double pages) {
  if (pages < std::min<double>(table->pages, min_parallel_table_scan_size)) return 0;
  return compute_parallel_worker(table, pages, -1, max_parallel_workers_per_gather);
}

Cost page_cost_of(const RelOptInfo* table) {
  double cost = 0;
  pg::call(get_tablespace_page_costs, table->reltablespace, nullptr, &cost);
  return cost;
}

// Of the widest text that the kernel reads. One with few values has a dictionary, and counts as 1.
double text_width(PlannerInfo* root, RelOptInfo* table, const LoweredScan& scan) {
  const Graph& graph = scan.pipeline.graph;
  double widest = 1;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op != Op::Column || graph.type(id) != kText ||
        static_cast<size_t>(graph[id].number) >= scan.columns.size())
      continue;
    widest = std::max(
        widest, pg::call([&]() -> double {
          HeapTuple row = SearchSysCache3(
              STATRELATTINH, ObjectIdGetDatum(root->simple_rte_array[table->relid]->relid),
              Int16GetDatum(scan.columns[graph[id].number].attribute), BoolGetDatum(false));
          if (row == nullptr) return kUnknownTextWidth;
          const FormData_pg_statistic statistics =
              *reinterpret_cast<Form_pg_statistic>(GETSTRUCT(row));
          ReleaseSysCache(row);
          return statistics.stadistinct > 0 && statistics.stadistinct < kMaxDictionaryEntries
                     ? 1
                     : statistics.stawidth;
        }));
  }
  return widest;
}

}  // namespace

ScanDemand::ScanDemand(PlannerInfo* root, RelOptInfo* table, const PlacedScan& scan)
    : table_(table), page_cost_(page_cost_of(table)) {
  const Pipeline& pipeline = scan.lowered.pipeline;
  const double width = text_width(root, table, scan.lowered);
  std::vector<NodeId> done;
  List* on_device = NIL;
  List* on_host = NIL;
  double matches = table->tuples;
  for (const PlacedCondition& condition : scan.conditions) {
    if (condition.placement == Placement::Host) {
      on_host = pg::call(lappend, on_host, condition.clause);
      continue;
    }
    work_.add_nodes(pipeline.graph, {pipeline.conditions.at(list_length(on_device)).node}, matches,
                    width, done);
    on_device = pg::call(lappend, on_device, condition.clause);
    matches *= std::max(
        0.0, condition.clause->norm_selec < 0 ? 1 : std::min(1.0, condition.clause->norm_selec));
  }
  unpriced_ = cost_of_nanoseconds(work_.text_bytes * kHostTextByteNanoseconds +
                                  work_.maths_calls * kHostMathsCallNanoseconds +
                                  work_.regex_calls * kHostRegexCallNanoseconds);
  matches = on_host == NIL ? table->rows
                           : table->tuples * pg::call(clauselist_selectivity, root, on_device, 0,
                                                      JOIN_INNER, nullptr);
  work_.launches = 1;

  QualCost device_cost;
  QualCost host_cost;
  pg::call(cost_qual_eval, &device_cost, on_device, root);
  pg::call(cost_qual_eval, &host_cost, on_host, root);
  startup_ = device_cost.startup + host_cost.startup + table->reltarget->cost.startup;
  on_host_ = table->tuples * (cpu_tuple_cost + device_cost.per_tuple + host_cost.per_tuple);
  const double columns = scan.lowered.columns.size();
  streamed_bytes_ = table->tuples * (columns * sizeof(int32_t) + width);
  per_streamed_row_ =
      cpu_tuple_cost * (kExtractRow + kExtractValue * (columns + width / kExtractBytes));

  matched_share_ =
      on_host != NIL || table->reltarget->exprs != NIL ? matched_share(table, matches) : 0;
  of_matches_ = matches * (cpu_tuple_cost * kFetchRow + host_cost.per_tuple) +
                table->pages * matched_share_ * cpu_tuple_cost * kFetchPage +
                std::min(matches, table->rows) * table->reltarget->cost.per_tuple;
}

// Pages that are resident nowhere go to the devices that have room, in proportion to their speeds.
// What it costs to make them resident is spread over the queries that have lately wanted them.
ScanCost::ScanCost(const ScanDemand& demand, std::span<const Participant> participants)
    : table_(demand.table_),
      reading_(demand.page_cost_ * table_->pages),
      on_host_(demand.on_host_),
      unpriced_(demand.unpriced_) {
  ResidentPages all;
  double speed = 0;
  for (const auto& [device, resident] : participants) {
    all.usable += resident.usable;
    all.to_check += resident.to_check;
    all.demand = std::max(all.demand, resident.demand);
    speed += 1 / demand.work_.nanoseconds(device->speeds);
  }
  for (const Participant& one : participants)
    all.keepable = std::max(all.keepable, one.resident.keepable + one.resident.usable - all.usable);
  const double elsewhere = std::max(0.0, 1 - all.usable);
  const double readers = parallel_divisor(workers_for(table_, table_->pages * elsewhere));
  const double sharing = sharing_queries(all.demand, readers);
  const double charged = std::max(0.0, elsewhere - all.keepable * (1 - 1 / sharing));
  const Cost extracting = table_->tuples * charged * demand.per_streamed_row_;
  // Batches travel and queue while the next ones are filled, so only a longer wait counts.
  const double filling_ns = (charged * reading_ + extracting) / readers / cost_of_nanoseconds(1);

  double nanoseconds = 0;
  double round_trips = 0;  // which the workers wait for side by side
  for (const auto& [device, resident] : participants) {
    const double whole = demand.work_.nanoseconds(device->speeds);
    const double launches = demand.work_.launches * device->speeds.launch;
    const double own_share = 1 / whole / speed;
    const double waiting =
        device->queue_ns + charged * own_share * demand.streamed_bytes_ * device->speeds.link_byte;
    round_trips += charged * own_share * segment_count(table_->pages) * launches;
    nanoseconds = std::max(
        nanoseconds, launches + std::max(0.0, waiting - filling_ns) +
                         (resident.usable / std::max(1.0, all.usable) + elsewhere * own_share) *
                             (whole - launches));
  }

  const double pages = table_->pages;
  const double fetched_pages = pages * (1 - charged) * demand.matched_share_;
  pages_to_visit_ = pages * (elsewhere + all.to_check + (1 - elsewhere) * demand.matched_share_);
  const Cost setup = setup_cost() * participants.size();
  startup_ = demand.startup_ + setup;
  serial_ =
      demand.page_cost_ * (pages * charged + fetched_pages) + cost_of_nanoseconds(nanoseconds);
  parallel_ = extracting + cost_of_nanoseconds(round_trips) +
              pages * all.to_check * cpu_tuple_cost * kCheckPage + demand.of_matches_;
  // Sharing decides whether to offload. The run that fills the cache still wants its workers.
  hidden_ = table_->tuples * (elsewhere - charged) * demand.per_streamed_row_;

  // Until its kernel is built the scan is a sequential one. It must beat that, or the kernel would
  // never be built, but it should beat an index only for a query that keeps coming, and only
  // until that has started the build.
  const ProgramState kernel = participants.front().resident.kernel;
  if (kernel.ready) return;
  pages_to_visit_ = pages;
  if (kernel.times_planned <= 1) startup_ += kFirstRunSetups * setup;
  if (kernel.times_planned > kRepeatedQueries && !kernel.is_compiling) {
    hidden_ += demand.on_host_;
  } else {
    serial_ = std::max(serial_, kUnbuiltShare * demand.page_cost_ * pages);
    parallel_ = std::max(parallel_, kUnbuiltShare * demand.on_host_);
  }
}

Cost ScanCost::total() const {
  return startup_ + serial_ + parallel_ / parallel_divisor(useful_workers());
}

void ScanCost::apply_to(Path* path) const {
  const double divisor = parallel_divisor(path->parallel_workers);
  Cost run = serial_ + parallel_ / divisor +
             hidden_ * (1 / divisor - 1 / parallel_divisor(useful_workers()));
  // A scan that beats the sequential one must seem to, but need not seem to beat an index as well.
  const Cost sequential = reading_ + on_host_ / divisor;
  if (startup_ + run < sequential + unpriced_ / divisor)
    run = std::clamp(sequential / kClearMargin - startup_, 0.0, run);
  // The first row comes after the first segment.
  const double first_share =
      std::min(1.0, static_cast<double>(kSegmentBlocks) / std::max(table_->pages, 1U));

  path->startup_cost = startup_ + run * first_share;
  path->total_cost = startup_ + run;
}

int ScanCost::useful_workers() const { return workers_for(table_, pages_to_visit_); }

}  // namespace offload
