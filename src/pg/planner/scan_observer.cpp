#include "pg/planner/scan_observer.h"

#include "pg/client/devices.h"
#include "pg/compat/settings.h"
#include "pg/planner/eligibility.h"
#include "pg/planner/hidden_rows.h"
#include "pg/planner/placement.h"

namespace offload {
namespace {

ScanObserver* current = nullptr;

ObservedScan observe(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  ObservedScan observed{table->relid};
  const std::optional<Declined> obstacle =
      settings::enabled() ? find_obstacle(table, entry, mixes_barrier_with_caller(root))
                          : switched_off();
  const PlacedScan scan = place_conditions(table->relid, scan_clauses(root, table));
  for (const PlacedCondition& condition : scan.conditions) {
    ObservedCondition& noted =
        observed.conditions.emplace_back(ObservedCondition{condition.clause, obstacle});
    if (!obstacle && condition.placement == Placement::Host) noted.declined = condition.declined;
  }
  if (observed.conditions.empty()) {
    observed.conditions.push_back(
        {nullptr,
         obstacle.value_or(Declined{
             "all its rows are wanted, so a device has nothing to filter, join or aggregate"})});
  }
  return observed;
}

}  // namespace

Declined switched_off() { return {"pg_offload.enabled is off", "SET pg_offload.enabled = on."}; }

Declined left_to_stock(std::string reason) {
  if (current == nullptr) return {std::move(reason)};
  const std::vector<DeviceInfo> devices = selected_devices();
  if (devices.empty())
    return {kNoDevice,
            "SELECT * FROM offload.devices starts the server and shows each device's problem."};
  return {std::move(reason), format_text("SET pg_offload.device = {} to offload it anyway.",
                                         devices.front().is_gpu ? "gpu" : "cpu")};
}

bool ScanObserver::is_observing() { return current != nullptr; }

ScanObserver::ScanObserver() : outer_(std::exchange(current, this)) {}

ScanObserver::~ScanObserver() { current = outer_; }

void ScanObserver::notify(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  if (current == nullptr || entry->rtekind != RTE_RELATION || entry->inh || is_dummy_rel(table))
    return;
  pg::enter([&] { current->scans_.insert_or_assign(entry->eref, observe(root, table, entry)); });
}

void ScanObserver::notify_search(const PlannedStmt* statement, const SearchResult& found) {
  if (current == nullptr) return;
  current->searched_ = statement;
  current->offloaded_ = found.offloaded;
  current->declined_ = found.declined;
}

std::optional<Declined> ScanObserver::reason_for(const Plan* node) const {
  const auto found = declined_.find(node);
  return found == declined_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ObservedScan> ScanObserver::take(const RangeTblEntry* entry) {
  auto found = scans_.extract(entry->eref);
  if (found.empty()) return std::nullopt;
  return std::move(found.mapped());
}

}  // namespace offload
