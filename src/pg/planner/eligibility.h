#pragma once

#include <optional>

#include "pg/lower/lowering.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

// Whether this database has the extension. The library may be loaded in any.
bool extension_is_installed();

// Whether it is a table or a join, as opposed to a subquery or a later step of the query.
inline bool comes_from_tables(const RelOptInfo* relation) {
  return relation->reloptkind == RELOPT_JOINREL ||
         (relation->reloptkind == RELOPT_BASEREL && relation->rtekind == RTE_RELATION);
}

// False under `auto` if PostgreSQL has a path of its own that costs less than starting a device.
bool may_be_worth_offloading(const RelOptInfo* relation);

// Why a scan of this relation is never offloaded, whatever its conditions.
std::optional<Declined> find_obstacle(const PlannerInfo* root, RelOptInfo* table,
                                      const RangeTblEntry* entry);

}  // namespace offload
