#pragma once

#include <optional>

#include "lowering/lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Whether this database has the extension. The library may be loaded in any.
bool extension_is_installed();

// Why a scan of this relation is never offloaded, whatever its conditions.
std::optional<Declined> find_obstacle(RelOptInfo* table, const RangeTblEntry* entry);

}  // namespace offload
