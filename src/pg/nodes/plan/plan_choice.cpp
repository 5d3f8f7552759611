#include "pg/nodes/plan/plan_choice.h"

#include <cmath>

#include "pg/client/devices.h"
#include "pg/compat/open_table.h"
#include "pg/compat/settings.h"
#include "pg/nodes/costs.h"
#include "pg/nodes/device_work.h"
#include "pg/nodes/plan/feed_workers.h"
#include "pg/nodes/residency.h"

extern "C" {
#include <storage/bufmgr.h>
}

namespace offload {
namespace {

// The first step has paid for most of the setup.
constexpr double kStepSetupShare = 0.25;
constexpr double kLaunchesPerStep = 3;
constexpr double kLaunchesPerJoin = 3;
// Tables of groups and indexes are sparse, and are cleared and merged.
constexpr double kTablePasses = 8;
constexpr double kTextBytes = 32;
// In units of cpu_tuple_cost, for a row that goes to or from the host.
constexpr double kHostRow = 3;
constexpr double kHostValue = 1;
// A scan of more partitions is judged by so many of them.
constexpr size_t kSurveyedTables = 8;

// A plan's cost, less that of reading what is not resident.
struct PlanWork {
  DeviceWork device;
  Cost host = 0;

  [[nodiscard]] Cost cost_on(const DeviceInfo& info) const {
    return host + cost_of_nanoseconds(device.nanoseconds(info.speeds) + info.queue_ns);
  }
};

void add_step(const LoweredPlan& plan, size_t position, PlanWork& work) {
  const Step& step = plan.program.steps[position];
  const Pipeline& pipeline = step.pipeline;
  const Operator* leaf = plan.steps[position].leaf;
  const auto bytes_of = [&](RelationId id) {
    const RelationPlan& relation = plan.program.relations[id];
    return static_cast<double>(relation.expected_rows * relation.layout.words() * sizeof(int64_t));
  };
  work.host += kStepSetupShare * setup_cost();
  if (const auto* upload = leaf != nullptr ? leaf->as<UploadOperator>() : nullptr) {
    work.host += upload->plan->total_cost + upload->plan->plan_rows * cpu_tuple_cost * kHostRow;
    return;
  }

  double rows = leaf != nullptr
                    ? leaf->as<ScanOperator>()->rows.unfiltered
                    : static_cast<double>(plan.program.relations[*step.source].expected_rows);
  if (!pipeline.has_kernel) work.host += rows * cpu_tuple_cost * kHostRow;
  std::vector<NodeId> done;
  const auto add = [&](const std::vector<Condition>& conditions, uint32_t counter) {
    double kept = rows;
    for (const LoweredNode& node : plan.nodes) {
      if (!node.relation && node.step == position && node.counter == counter)
        kept = node.rows.expected;
    }
    // Each condition is taken to drop an equal share.
    const double share = std::pow(std::min(1.0, kept / std::max(rows, 1.0)),
                                  1.0 / std::max<size_t>(1, conditions.size()));
    for (const Condition& condition : conditions) {
      work.device.add_nodes(pipeline.graph, {condition.node}, rows, kTextBytes, done);
      rows *= share;
    }
    rows = kept;
  };
  add(pipeline.conditions, 0);
  for (uint32_t join = 0; join < pipeline.joins.size(); ++join) {
    const RelationId built = step.probes[join].relation;
    const bool compares_all = plan.steps[position].joins[join].key.empty();
    work.device.add_lookups(rows * (compares_all ? plan.program.relations[built].expected_rows : 1),
                            bytes_of(built));
    add(pipeline.joins[join].conditions, 2 * join + 2);
  }
  work.device.add_nodes(pipeline.graph, pipeline.sink_words(), rows, kTextBytes, done);
  work.device.launches += kLaunchesPerStep + kLaunchesPerJoin * pipeline.joins.size();
  const RelationPlan& target = plan.program.relations[*step.target];
  if (target.top.rank_words != 0) return;
  if (target.expected_rows > 1) work.device.add_lookups(rows, bytes_of(*step.target));
  work.device.bytes += kTablePasses * bytes_of(*step.target);
  if (position + 1 == plan.steps.size())
    work.host +=
        rows * cpu_tuple_cost * (kHostRow + kHostValue * plan.results.back().columns.size());
}

PlanWork work_of(const LoweredPlan& plan) {
  PlanWork work{.host = (1 - kStepSetupShare) * setup_cost()};
  for (size_t position = 0; position < plan.steps.size(); ++position)
    add_step(plan, position, work);
  return work;
}

struct TableToRead {
  std::unique_ptr<ResidencyEstimate> resident;
  double pages;
  Cost extracting;
  int parallel_workers;
};

std::vector<TableToRead> survey(const LoweredPlan& plan, const std::vector<DeviceInfo>& devices) {
  std::vector<TableToRead> tables;
  for (const LoweredStep& step : plan.steps) {
    const auto* scan = step.leaf != nullptr ? step.leaf->as<ScanOperator>() : nullptr;
    if (scan == nullptr) continue;
    std::vector<ScannedTable> live = scan->tables;
    std::erase_if(live, [](const ScannedTable& table) { return table.is_pruned; });
    const size_t stride = (live.size() + kSurveyedTables - 1) / kSurveyedTables;
    const Cost per_row = cpu_tuple_cost * (kExtractRow + kExtractValue * step.scan.columns.size() +
                                           kHostColumnRow * step.scan.host_expressions.size());
    for (size_t index = 0; index < live.size(); index += stride) {
      const pg::OpenTable table(live[index].oid, NoLock);
      const double pages = pg::call(RelationGetNumberOfBlocksInFork, table.get(), MAIN_FORKNUM);
      tables.push_back(
          {std::make_unique<ResidencyEstimate>(live[index].oid, step.scan.columns, devices, 0),
           pages * stride, per_row * scan->rows.unfiltered * stride / scan->tables.size(),
           RelationGetParallelWorkers(table.get(), -1)});
    }
  }
  return tables;
}

// What it costs to make pages resident is spread over the queries that have lately wanted them.
Cost cost_of_reading(TableToRead& table, const ResidentPages& resident) {
  const double missing = std::max(0.0, 1 - resident.usable);
  const double readers =
      parallel_divisor(workers_for_pages(table.pages * missing, table.parallel_workers));
  const double charged =
      missing - resident.keepable * (1 - 1 / sharing_queries(resident.demand, readers));
  return std::max(0.0, charged) * (table.pages * seq_page_cost + table.extracting / readers) +
         table.pages * resident.to_check * cpu_tuple_cost * kCheckPage;
}

// The library's kernels use both features.
std::vector<DeviceInfo> capable_devices() {
  std::vector<DeviceInfo> devices = selected_devices();
  std::erase_if(devices,
                [](const DeviceInfo& device) { return !device.fp64 || !device.long_atomics; });
  return devices;
}

}  // namespace

bool may_pay(const LoweredPlan& plan, Cost stock_cost) {
  const std::vector<DeviceInfo> devices = capable_devices();
  if (settings::device_is_forced()) return !devices.empty();
  const PlanWork work = work_of(plan);
  return std::ranges::any_of(
      devices, [&](const DeviceInfo& device) { return work.cost_on(device) < stock_cost; });
}

PlanChoice choose_for_run(const LoweredPlan& plan, Cost stock_cost) {
  const std::vector<DeviceInfo> devices = capable_devices();
  const bool is_forced = settings::device_is_forced();
  if (devices.empty())
    return {.reason = "no device is usable, or the compute server has not started yet"};
  if (is_forced && devices.size() == 1)
    return {planned_device(devices.front()), "",
            format_text("pg_offload.device is {}", settings::device())};

  const PlanWork work = work_of(plan);
  std::vector<TableToRead> tables = survey(plan, devices);
  PlanChoice choice{.reason = "PostgreSQL's own plan is estimated to be cheaper"};
  Cost lowest = is_forced ? INFINITY : stock_cost;
  for (size_t index = 0; index < devices.size(); ++index) {
    Cost cost = work.cost_on(devices[index]);
    double pages = 0;
    double resident = 0;
    for (TableToRead& table : tables) {
      cost += cost_of_reading(table, table.resident->on_device(index));
      pages += table.pages;
      resident += table.pages * table.resident->on_device(index).usable;
    }
    choice.estimates += format_text("{}={:.2f} ", devices[index].id, cost);
    if (cost >= lowest) continue;
    lowest = cost;
    choice.device = planned_device(devices[index]);
    choice.reason = format_text("lowest cost, with {:.0f}% of the pages resident",
                                std::min(100.0, 100 * resident / std::max(pages, 1.0)));
  }
  choice.estimates += format_text("stock={:.2f}", stock_cost);
  return choice;
}

}  // namespace offload
