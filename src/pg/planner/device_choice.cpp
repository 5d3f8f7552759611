#include "pg/planner/device_choice.h"

#include <algorithm>
#include <numeric>

#include "pg/client/devices.h"
#include "codegen/kernel.h"
#include "codegen/library.h"
#include "pg/planner/custom_paths.h"
#include "pg/planner/notes.h"
#include "pg/planner/planning.h"
#include "pg/planner/replanning.h"
#include "pg/planner/residency.h"
#include "pg/compat/settings.h"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

// Several devices run partitions one by one, and cannot rank groups, so they must be clearly
// faster.
constexpr double kSpreadPenalty = 1.5;

// The library's kernels, which sinks and joins need, use both features.
bool can_run(const DeviceInfo& device, const Pipeline& pipeline, bool is_whole) {
  if (device.fp64 && device.long_atomics) return true;
  if (!is_whole || pipeline.has_sink()) return false;
  const Features used = features_used_by(generate_kernel(pipeline, KernelShape::Gpu));
  return (device.fp64 || !used.fp64) && (device.long_atomics || !used.long_atomics);
}

struct StockCost {
  Cost total = 0;
};

Cost stock_cost_of(const RelOptInfo* table) {
  const StockCost* noted = Notes<StockCost>::find(table);
  return noted == nullptr ? 0 : noted->total;
}

}  // namespace

void note_stock_cost(RelOptInfo* table) {
  for (const List* paths : {table->partial_pathlist, table->pathlist}) {
    for (const Path* path : pg::elements<Path>(paths)) {
      Cost& lowest = Notes<StockCost>::of(table).total;
      if (path->param_info == nullptr && (lowest == 0 || path->total_cost < lowest))
        lowest = path->total_cost;
    }
  }
}

DeviceChoice::DeviceChoice(Spread spread) : devices_(selected_devices()), spread_(spread) {
  if (devices_.size() > kMaxScanDevices) devices_.resize(kMaxScanDevices);
}

void DeviceChoice::examine(Oid table, const LoweredScan& lowered, bool is_whole) {
  if (scans_.empty()) {
    std::erase_if(devices_, [&](const DeviceInfo& device) {
      return !can_run(device, lowered.pipeline, is_whole);
    });
    // A forced device waits for its kernel.
    if (is_whole && !settings::device_is_forced() && !plan_awaits_kernels())
      fingerprint_ = fingerprint_of(lowered.pipeline);
  }
  resident_ = std::make_shared<ResidencyEstimate>(table, lowered.columns, devices_, fingerprint_);
}

ScanCost DeviceChoice::cost_of(const PricedScan& scan, const Option& option) const {
  std::vector<Participant> participants;
  participants.reserve(option.size());
  for (const size_t index : option)
    participants.push_back({&devices_[index], scan.resident->on_device(index)});
  return {scan.demand, participants};
}

DeviceChoice::Option DeviceChoice::choose(ScanPlan& plan) const {
  const bool may_spread = spread_ == Spread::AnyDevices && devices_.size() > 1;
  const bool must_spread = may_spread && settings::device() == "all";
  std::vector<Option> options;
  for (size_t index = 0; index < devices_.size() && !must_spread; ++index)
    options.push_back({index});
  if (must_spread || (may_spread && !settings::device_is_forced())) {
    Option& all = options.emplace_back(devices_.size());
    std::iota(all.begin(), all.end(), 0);
  }
  const Option* best = nullptr;
  Cost lowest = 0;
  std::vector<std::string> estimates;
  for (const Option& option : options) {
    Cost total = 0;
    for (const PricedScan& scan : scans_) total += cost_of(scan, option).total();
    estimates.push_back(
        format_text("{}={:.2f}", option.size() > 1 ? "all" : devices_[option[0]].id, total));
    if (option.size() > 1) total *= kSpreadPenalty;
    if (best != nullptr && total >= lowest) continue;
    best = &option;
    lowest = total;
  }
  Cost stock = 0;
  for (const PricedScan& scan : scans_) stock += stock_cost_of(scan.table);
  if (stock > 0) estimates.push_back(format_text("stock={:.2f}", stock));
  plan.estimates = joined(estimates, " ");
  plan.choice = reason_for(*best, options.size());
  return *best;
}

std::string DeviceChoice::reason_for(const Option& option, size_t options) const {
  if (settings::device_is_forced() && options == 1)
    return format_text("pg_offload.device is {}", settings::device());
  double pages = 0;
  double resident = 0;
  for (const PricedScan& scan : scans_) {
    pages += scan.table->pages;
    for (const size_t index : option)
      resident += scan.resident->on_device(index).usable * scan.table->pages;
  }
  return format_text("{}, with {:.0f}% of the pages resident",
                     options > 1 ? "lowest cost" : "only candidate",
                     std::min(100.0, 100 * resident / std::max(pages, 1.0)));
}

std::optional<DeviceInfo> DeviceChoice::best_device() const {
  ScanPlan unused;
  return devices_.empty() ? std::nullopt : std::optional(devices_[choose(unused).front()]);
}

std::vector<ScanPaths> DeviceChoice::make_paths(PlannerInfo* root) const {
  replan_after_long_runs(root);
  std::vector<ScanPaths> paths(scans_.size());
  if (devices_.empty()) return paths;
  ScanPlan plan{.device_is_forced = settings::device_is_forced(), .fingerprint = fingerprint_};
  const Option option = choose(plan);
  for (const size_t index : option) {
    plan.devices.push_back(planned_device(devices_[index]));
    if (!scans_.empty())
      plan.devices.back().speed = 1 / scans_.front().demand.nanoseconds_on(devices_[index]);
  }
  for (size_t index = 0; index < scans_.size(); ++index) {
    RelOptInfo* table = scans_[index].table;
    const ScanCost cost = cost_of(scans_[index], option);
    const auto make = [&](int workers) {
      Path* path = make_scan_path(root, table, plan, workers);
      path->rows =
          clamp_row_est((path->param_info != nullptr ? path->param_info->ppi_rows : table->rows) /
                        parallel_divisor(workers));
      cost.apply_to(path);
      return path;
    };
    paths[index].serial = make(0);
    if (table->consider_parallel && table->lateral_relids == nullptr && cost.useful_workers() > 0)
      paths[index].partial = make(cost.useful_workers());
  }
  return paths;
}

}  // namespace offload
