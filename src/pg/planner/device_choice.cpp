#include "pg/planner/device_choice.h"

#include <algorithm>
#include <numeric>

#include "codegen/kernel.h"
#include "codegen/library.h"
#include "pg/client/devices.h"
#include "pg/compat/settings.h"
#include "pg/planner/custom_paths.h"
#include "pg/planner/replanning.h"
#include "pg/planner/scan_cost.h"

namespace offload {
namespace {

// Several devices each pay for their own setup and launches, so they must be clearly faster.
constexpr double kSpreadPenalty = 1.5;

// Positions among the candidates.
using Option = std::vector<size_t>;

std::vector<DeviceInfo> devices_for(const Pipeline& pipeline) {
  std::vector<DeviceInfo> devices = selected_devices();
  std::erase_if(devices, [&](const DeviceInfo& device) {
    if (device.fp64 && device.long_atomics) return false;
    const Features used = features_used_by(generate_kernel(pipeline, KernelShape::Gpu));
    return (used.fp64 && !device.fp64) || (used.long_atomics && !device.long_atomics);
  });
  devices.resize(std::min(devices.size(), kMaxScanDevices));
  return devices;
}

std::vector<Option> options_among(size_t devices) {
  const bool must_spread = devices > 1 && settings::device() == "all";
  std::vector<Option> options;
  for (size_t index = 0; index < devices && !must_spread; ++index) options.push_back({index});
  if (must_spread || (devices > 1 && !settings::device_is_forced())) {
    Option& all = options.emplace_back(devices);
    std::iota(all.begin(), all.end(), 0);
  }
  return options;
}

// Returns 0 if PostgreSQL has no scan of the table that stands alone.
Cost stock_cost_of(const RelOptInfo* table) {
  Cost lowest = 0;
  for (const List* paths : {table->partial_pathlist, table->pathlist}) {
    for (const Path* path : pg::elements<Path>(paths)) {
      if (path->param_info == nullptr && (lowest == 0 || path->total_cost < lowest))
        lowest = path->total_cost;
    }
  }
  return lowest;
}

std::string reason_for(const Option& option, size_t options, ResidencyEstimate& resident) {
  if (settings::device_is_forced() && options == 1)
    return format_text("pg_offload.device is {}", settings::device());
  double share = 0;
  for (const size_t index : option) share += resident.on_device(index).usable;
  return format_text("{}, with {:.0f}% of the pages resident",
                     options > 1 ? "lowest cost" : "only candidate", std::min(100.0, 100 * share));
}

}  // namespace

ScanPaths make_scan_paths(PlannerInfo* root, RelOptInfo* table, Oid oid, const PlacedScan& scan) {
  replan_after_long_runs(root);
  const std::vector<DeviceInfo> devices = devices_for(scan.lowered.pipeline);
  if (devices.empty()) return {};
  ScanPlan plan{.device_is_forced = settings::device_is_forced()};
  // A forced device waits for its kernel.
  if (!plan.device_is_forced) plan.fingerprint = fingerprint_of(scan.lowered.pipeline);
  ResidencyEstimate resident(oid, scan.lowered.columns, devices, plan.fingerprint);
  const ScanDemand demand(root, table, scan);
  const auto cost_of = [&](const Option& option) {
    std::vector<Participant> participants;
    participants.reserve(option.size());
    for (const size_t index : option)
      participants.push_back({&devices[index], resident.on_device(index)});
    return ScanCost(demand, participants);
  };

  const std::vector<Option> options = options_among(devices.size());
  std::vector<std::string> estimates;
  estimates.reserve(options.size() + 1);
  for (const Option& option : options)
    estimates.push_back(format_text("{}={:.2f}", option.size() > 1 ? "all" : devices[option[0]].id,
                                    cost_of(option).total()));
  if (const Cost stock = stock_cost_of(table); stock > 0)
    estimates.push_back(format_text("stock={:.2f}", stock));
  const Option& best = *std::ranges::min_element(options, {}, [&](const Option& option) {
    return cost_of(option).total() * (option.size() > 1 ? kSpreadPenalty : 1);
  });
  plan.estimates = joined(estimates, " ");
  plan.choice = reason_for(best, options.size(), resident);
  for (const size_t index : best) {
    plan.devices.push_back(planned_device(devices[index]));
    plan.devices.back().speed = 1 / demand.nanoseconds_on(devices[index]);
  }

  const ScanCost cost = cost_of(best);
  const auto make = [&](int workers) {
    Path* path = make_scan_path(root, table, plan, workers);
    path->rows =
        clamp_row_est((path->param_info != nullptr ? path->param_info->ppi_rows : table->rows) /
                      parallel_divisor(workers));
    cost.apply_to(path);
    return path;
  };
  const bool may_be_partial =
      table->consider_parallel && table->lateral_relids == nullptr && cost.useful_workers() > 0;
  return {make(0), may_be_partial ? make(cost.useful_workers()) : nullptr,
          std::max(0.0, stock_cost_of(table) - cost.total())};
}

}  // namespace offload
