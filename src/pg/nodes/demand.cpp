#include "pg/nodes/demand.h"

#include <cmath>

#include "pg/compat/open_table.h"
#include "pg/sources/cache_rules.h"

namespace offload {
namespace {

// The times below are the host's nanoseconds.
constexpr double kStepNs = 200'000;  // a step's lowering and round trips
constexpr double kHostRowNs = 90;    // a row that goes to or from the device
constexpr double kHostValueNs = 30;
// The time for a row that goes to the host, through a function or a sort, and back.
constexpr double kHostTaskRowNs = 600;
constexpr double kFetchedPageNs = 450;
constexpr double kReadPageNs = 1500;
constexpr double kReadValueNs = 7;

constexpr double kLaunchesPerRelation = 3;
// Tables of groups and indexes are sparse, and are cleared and merged.
constexpr double kTablePasses = 8;
constexpr double kColumnValueBytes = 3;
// A scan of more partitions is judged by so many of them.
constexpr size_t kSurveyedTables = 8;

void add_tables(const LoweredScan& scan, std::span<const Oid> tables, RowCount rows,
                Demand& demand) {
  double row_ns = kReadValueNs * (1 + scan.columns.size());
  for (const auto& column : scan.host_expressions) {
    QualCost own{};
    pg::call(cost_qual_eval_node, &own, pg::as<Node>(column->expression), nullptr);
    const double share = column->is_guarded ? rows.expected / std::max(1.0, rows.unfiltered) : 1;
    row_ns += kHostValueNs + share * nanoseconds_of(own.per_tuple);
  }
  demand.column_bytes += kColumnValueBytes * scan.columns.size() * rows.unfiltered;
  const size_t stride = (tables.size() + kSurveyedTables - 1) / kSurveyedTables;
  for (size_t first = 0; first < tables.size(); first += stride) {
    const std::span like = tables.subspan(first, std::min(stride, tables.size() - first));
    const pg::OpenTable table(like.front(), NoLock);
    const HeapScan heap = HeapScan::for_looking(table.get());
    TableDemand& added = demand.tables.emplace_back(TableDemand{{like.begin(), like.end()}});
    if (may_use_cache(table.get(), scan.columns))
      added.columns = describe_table(heap, scan.columns).columns;
    added.can_fill_in_background =
        std::ranges::all_of(scan.columns, [&](const ColumnSource& column) {
          return column.computed
                     ? !column.computed->is_guarded
                     : TupleDescAttr(RelationGetDescr(table.get()), column.attribute - 1)
                               ->atttypid != JSONBOID;
        });
    added.pages = 1.0 * heap.blocks * like.size();
    added.reading_ns =
        added.pages * kReadPageNs + row_ns * rows.unfiltered * like.size() / tables.size();
    added.parallel_workers = RelationGetParallelWorkers(table.get(), -1);
  }
}

// Each condition is taken to drop an equal share of the rows.
void add_conditions(const Graph& graph, const std::vector<Condition>& conditions, double rows,
                    double kept, std::vector<NodeId>& done, Demand& demand) {
  const double share = std::pow(std::min(1.0, kept / std::max(rows, 1.0)),
                                1.0 / std::max<size_t>(1, conditions.size()));
  for (const Condition& condition : conditions) {
    demand.device.add_nodes(graph, {condition.node}, rows, done);
    rows *= share;
  }
}

// Returns the rows that the step starts with, or nothing for an upload.
std::optional<double> add_source(const LoweredPlan& plan, size_t position, Demand& demand) {
  const LoweredStep& step = plan.steps[position];
  if (step.leaf == nullptr)
    return plan.program.relations[*plan.program.steps[position].source].expected_rows;
  if (const auto* upload = step.leaf->as<UploadOperator>()) {
    demand.host_ns +=
        nanoseconds_of(upload->plan->total_cost) + upload->plan->plan_rows * kHostRowNs;
    return std::nullopt;
  }
  if (step.leaf->as<HostOperator>() != nullptr) {
    demand.host_ns +=
        kHostTaskRowNs * plan.program.relations[*plan.program.steps[position].target].expected_rows;
    return std::nullopt;
  }
  const ScanOperator& scan = *step.leaf->as<ScanOperator>();
  std::vector<Oid> tables;
  for (const ScannedTable& table : scan.tables) {
    if (!table.is_pruned) tables.push_back(table.oid);
  }
  add_tables(step.scan, tables, scan.rows, demand);
  return scan.rows.unfiltered;
}

void add_step(const LoweredPlan& plan, size_t position, Demand& demand) {
  const Step& step = plan.program.steps[position];
  const Pipeline& pipeline = step.pipeline;
  const auto bytes_of = [&](RelationId id) {
    const RelationPlan& relation = plan.program.relations[id];
    return static_cast<double>(relation.expected_rows * relation.layout.words() * sizeof(int64_t));
  };
  demand.host_ns += kStepNs;
  // The other steps are not shared, which counting their bytes too allows for.
  demand.copied_bytes += bytes_of(*step.target);
  const std::optional<double> source_rows = add_source(plan, position, demand);
  if (!source_rows) return;
  double rows = *source_rows;

  std::vector<NodeId> done;
  const auto filter = [&](const std::vector<Condition>& conditions, uint32_t counter) {
    double kept = rows;
    for (const LoweredNode& node : plan.nodes) {
      if (!node.relation && node.step == position && node.counter == counter)
        kept = node.rows.expected;
    }
    add_conditions(pipeline.graph, conditions, std::exchange(rows, kept), kept, done, demand);
  };
  filter(pipeline.conditions, 0);
  for (uint32_t join = 0; join < pipeline.joins.size(); ++join) {
    const RelationId built = step.probes[join].relation;
    const bool compares_all = plan.steps[position].joins[join].key.empty();
    const double pairs = rows * (compares_all ? plan.program.relations[built].expected_rows : 1);
    demand.device.add_lookups(pairs, bytes_of(built));
    add_conditions(pipeline.graph, pipeline.joins[join].matching, pairs, pairs, done, demand);
    filter(pipeline.joins[join].conditions, 2 * join + 2);
  }
  demand.device.add_nodes(pipeline.graph, pipeline.sink_words(), rows, done);
  demand.device.launches += kLaunchesPerRelation * (1 + pipeline.joins.size());
  const RelationPlan& target = plan.program.relations[*step.target];
  if (target.top.rank_words != 0) return;
  if (target.window || target.sort_words != 0)
    demand.device.add_lookups(rows * std::log2(rows + 2), 0);
  if (target.expected_rows > 1) demand.device.add_lookups(rows, bytes_of(*step.target));
  demand.device.bytes += kTablePasses * bytes_of(*step.target);
}

}  // namespace

void Demand::add(const Demand& more, double share) {
  device.add(more.device, share);
  host_ns += share * more.host_ns;
  copied_bytes += share * more.copied_bytes;
  column_bytes += share * more.column_bytes;
  fetched_pages += share * more.fetched_pages;
  has_programs = has_programs || more.has_programs;
  for (TableDemand table : more.tables) {
    table.pages *= share;
    table.reading_ns *= share;
    tables.push_back(std::move(table));
  }
}

Demand demand_of(const LoweredPlan& plan, double result_rows) {
  const double row_ns = kHostRowNs + kHostValueNs * plan.results.back().columns.size();
  // The planner takes an expression of a column to have as many values as the column.
  if (plan.ends_with_groups)
    result_rows = std::min(result_rows, plan.nodes[plan.results.back().node].rows.expected);
  Demand demand{.host_ns = result_rows * row_ns, .has_programs = true};
  for (size_t position = 0; position < plan.steps.size(); ++position)
    add_step(plan, position, demand);
  return demand;
}

Demand demand_of(const LoweredScan& scan, Oid table, RowCount rows, Cost host_cost) {
  Demand demand{.device = {.launches = 1}};
  add_tables(scan, {&table, 1}, rows, demand);
  std::vector<NodeId> done;
  add_conditions(scan.pipeline.graph, scan.pipeline.conditions, rows.unfiltered, rows.expected,
                 done, demand);
  const double pages = demand.tables.front().pages;
  demand.fetched_pages = -pages * std::expm1(-rows.expected / std::max(1.0, pages));
  demand.host_ns =
      kStepNs + demand.fetched_pages * kFetchedPageNs + rows.expected * nanoseconds_of(host_cost);
  return demand;
}

}  // namespace offload
