#include "pg/planner/scan_path.h"

#include "pg/client/devices.h"
#include "pg/compat/plan_markers.h"
#include "pg/compat/settings.h"
#include "pg/nodes/demand.h"
#include "pg/planner/custom_paths.h"
#include "pg/planner/eligibility.h"
#include "pg/planner/hidden_rows.h"

#include "codegen/kernel.h"
#include "codegen/library.h"

extern "C" {
#include <optimizer/cost.h>
#include <optimizer/pathnode.h>
#include <optimizer/paths.h>
}

namespace offload {
namespace {

std::vector<DeviceInfo> devices_for(const Pipeline& pipeline) {
  std::vector<DeviceInfo> devices = selected_devices();
  std::erase_if(devices, [&](const DeviceInfo& device) {
    if (device.fp64 && device.long_atomics) return false;
    const Features used = features_used_by(generate_kernel(pipeline, KernelShape::Gpu));
    return (used.fp64 && !device.fp64) || (used.long_atomics && !device.long_atomics);
  });
  return devices;
}

// The path costs what a sequential scan of as many pages would.
Path* make_priced_path(PlannerInfo* root, RelOptInfo* table, const ScanPlan& plan, double pages,
                       int workers) {
  Path* path = make_scan_path(root, table, plan, workers);
  pg::call(cost_seqscan, path, root, table, path->param_info);
  const double share = std::clamp(pages / std::max(1U, table->pages), 0.01, 1.0);
  path->total_cost = path->startup_cost + share * (path->total_cost - path->startup_cost);
  return path;
}

}  // namespace

void force_scan(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  if (table->baserestrictinfo == NIL || !extension_is_installed() ||
      find_obstacle(table, entry, mixes_barrier_with_caller(root)))
    return;
  const PlacedScan scan = place_conditions(table->relid, scan_clauses(root, table));
  if (!scan.uses_device()) return;
  const std::vector<DeviceInfo> devices = devices_for(scan.lowered.pipeline);
  if (devices.empty()) return;

  const Demand demand =
      demand_of(scan.lowered, entry->relid, {table->rows, table->tuples}, cpu_tuple_cost);
  const std::vector<Forecast> forecasts = forecast(demand, devices);
  const Forecast& chosen = settings::device() == "all"
                               ? forecasts.back()
                               : fastest_of(std::span(forecasts).first(devices.size()));
  const ScanPlan plan{.devices = devices_named(chosen.device, demand, devices),
                      .device_is_forced = true,
                      .expects_reading = chosen.missing > 0.5,
                      .may_stop_early = root->tuple_fraction > 0 || root->parent_root != nullptr};

  const double pages = pages_to_visit(demand, chosen);
  pg::mark_plan(root->glob->invalItems, entry->relid);
  table->pathlist = table->partial_pathlist = NIL;
  pg::call(add_path, table, make_priced_path(root, table, plan, pages, 0));
  // Starting workers would take longer than reading a few pages.
  if (!table->consider_parallel || table->lateral_relids != nullptr ||
      pages < std::min<double>(table->pages, min_parallel_table_scan_size))
    return;
  if (const int workers =
          compute_parallel_worker(table, pages, -1, max_parallel_workers_per_gather))
    pg::call(add_partial_path, table, make_priced_path(root, table, plan, pages, workers));
}

}  // namespace offload
