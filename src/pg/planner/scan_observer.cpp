#include "pg/planner/scan_observer.h"

#include "pg/client/devices.h"
#include "pg/planner/eligibility.h"
#include "pg/planner/join_chain.h"
#include "pg/planner/placement.h"
#include "pg/compat/settings.h"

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
  ObservedScan observed{table->relid, root};
  const std::optional<Declined> obstacle =
      settings::enabled() ? find_obstacle(root, table, entry)
                          : Declined{"pg_offload.enabled is off", "SET pg_offload.enabled = on."};
  const PlacedScan scan = place_conditions(table->relid, scan_clauses(root, table));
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

bool ScanObserver::is_observing() { return current != nullptr; }

void ScanObserver::notify(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  if (current == nullptr || entry->rtekind != RTE_RELATION || entry->inh || is_dummy_rel(table))
    return;
  pg::enter([&] { current->scans_.insert_or_assign(entry->eref, observe(root, table, entry)); });
}

void ScanObserver::notify_step(PlannerInfo* root, Step step,
                               const std::optional<Declined>& declined) {
  if (current == nullptr) return;
  const Declined reason = declined ? *declined : reason_for_other_scan();
  for (auto& [names, scan] : current->scans_) {
    if (scan.query == root) scan.steps[step] = reason;
  }
}

// What speaks against the smallest join is what keeps the table out of the larger ones too.
void ScanObserver::notify_join(PlannerInfo* root, const RelOptInfo* joined,
                               const std::optional<Declined>& declined) {
  if (current == nullptr) return;
  const bool has_reason = declined && !declined->reason.empty();
  const int tables = bms_num_members(joined->relids);
  for (auto& [names, scan] : current->scans_) {
    if (scan.query != root) continue;
    const RelOptInfo* table = root->simple_rel_array[scan.table];
    if (!bms_is_subset(
            table->top_parent_relids != nullptr ? table->top_parent_relids : table->relids,
            joined->relids))
      continue;
    if (scan.join_tables != 0 &&
        (tables > scan.join_tables || (!has_reason && chain_of(joined) == nullptr)))
      continue;
    scan.join_tables = tables;
    scan.steps[Step::Join] = has_reason ? *declined : reason_for_other_scan();
  }
}

std::optional<ObservedScan> ScanObserver::take(const RangeTblEntry* entry) {
  auto found = scans_.extract(entry->eref);
  if (found.empty()) return std::nullopt;
  return std::move(found.mapped());
}

}  // namespace offload
