#pragma once

#include <optional>

#include "pg/lower/lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Returns whether this database has the extension. The library may be loaded in any.
bool extension_is_installed();

// Returns why a scan of this relation is never offloaded, whatever its conditions. `mixes_barrier`
// is what mixes_barrier_with_caller() said when the table was planned.
std::optional<Declined> find_obstacle(RelOptInfo* table, const RangeTblEntry* entry,
                                      bool mixes_barrier);

}  // namespace offload
