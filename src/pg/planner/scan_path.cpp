#include "pg/planner/scan_path.h"

#include "pg/planner/device_choice.h"
#include "pg/planner/eligibility.h"
#include "pg/planner/hidden_rows.h"

#include "pg/compat/settings.h"

extern "C" {
#include <optimizer/pathnode.h>
}

namespace offload {

Cost consider_scan(PlannerInfo* root, RelOptInfo* table, const RangeTblEntry* entry) {
  if (!may_be_worth_offloading(table) || !extension_is_installed()) return 0;
  if (table->baserestrictinfo == NIL ||
      find_obstacle(table, entry, mixes_barrier_with_caller(root)))
    return 0;
  const PlacedScan scan = place_conditions(table->relid, scan_clauses(root, table));
  if (!scan.uses_device()) return 0;

  const ScanPaths paths = make_scan_paths(root, table, entry->relid, scan);
  if (paths.serial == nullptr) return 0;
  if (settings::device_is_forced()) table->pathlist = table->partial_pathlist = NIL;
  pg::call(add_path, table, paths.serial);
  if (paths.partial != nullptr) pg::call(add_partial_path, table, paths.partial);
  return paths.saving;
}

}  // namespace offload
