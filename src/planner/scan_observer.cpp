#include "planner/scan_observer.h"

#include "client/devices.h"
#include "planner/eligibility.h"
#include "planner/placement.h"
#include "postgres/settings.h"

namespace offload {
namespace {

ScanObserver* current = nullptr;

Declined reason_for_other_scan() {
  const std::vector<DeviceInfo> devices = selected_devices();
  if (devices.empty()) {
    return {"no device is usable, or the compute server has not started yet",
            "SELECT * FROM offload.devices starts the server and shows each device's problem."};
  }
  return {"PostgreSQL's own plan is estimated to be cheaper",
          format_text("SET pg_offload.device = {} to offload whatever the cost.",
                      devices.front().is_gpu ? "gpu" : "cpu")};
}

ObservedScan observe(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  ObservedScan observed{table->relid};
  const std::optional<Declined> obstacle =
      settings::enabled() ? find_obstacle(table, entry)
                          : Declined{"pg_offload.enabled is off", "SET pg_offload.enabled = on."};
  const PlacedScan scan =
      place_conditions(table->relid, in_scan_order(root, table->baserestrictinfo));
  for (const PlacedCondition& condition : scan.conditions) {
    ObservedCondition& noted =
        observed.conditions.emplace_back(ObservedCondition{condition.clause->clause, obstacle});
    if (!obstacle && condition.placement == Placement::Host) noted.declined = condition.declined;
  }
  if (observed.conditions.empty()) {
    observed.conditions.push_back(
        {nullptr, obstacle.value_or(Declined{"the query has no condition on this table alone"})});
  }
  if (!obstacle && scan.uses_device()) observed.passed_over = reason_for_other_scan();
  return observed;
}

}  // namespace

ScanObserver::ScanObserver() : outer_(std::exchange(current, this)) {}

ScanObserver::~ScanObserver() { current = outer_; }

void ScanObserver::notify(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  if (current == nullptr || entry->rtekind != RTE_RELATION || entry->inh || is_dummy_rel(table))
    return;
  pg::enter([&] { current->scans_.insert_or_assign(entry->eref, observe(root, table, entry)); });
}

void ScanObserver::notify_grouping(PlannerInfo* root, const RelOptInfo* table,
                                   const std::optional<Declined>& declined) {
  if (current == nullptr) return;
  const Declined reason = declined ? *declined : reason_for_other_scan();
  for (int index = 1; index < root->simple_rel_array_size; ++index) {
    const RelOptInfo* member = root->simple_rel_array[index];
    if (member == nullptr ||
        (member != table && !bms_equal(member->top_parent_relids, table->relids)))
      continue;
    const auto found = current->scans_.find(root->simple_rte_array[index]->eref);
    if (found != current->scans_.end()) found->second.grouping = reason;
  }
}

std::optional<ObservedScan> ScanObserver::take(const RangeTblEntry* entry) {
  auto found = scans_.extract(entry->eref);
  if (found.empty()) return std::nullopt;
  return std::move(found.mapped());
}

}  // namespace offload
