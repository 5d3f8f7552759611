#include "pg/planner/eligibility.h"

#include "pg/compat/nodes.h"
#include "pg/compat/settings.h"

extern "C" {
#include <access/table.h>
#include <access/transam.h>
#include <catalog/pg_am_d.h>
#include <catalog/pg_class_d.h>
#include <commands/extension.h>
#include <utils/inval.h>
#include <utils/rel.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

std::optional<bool> installed;

bool is_heap(Oid table) {
  return pg::call([&] {
    Relation relation = table_open(table, NoLock);
    const Oid method = relation->rd_rel->relam;
    table_close(relation, NoLock);
    return method == HEAP_TABLE_AM_OID;
  });
}

}  // namespace

bool extension_is_installed() {
  // pg_extension has no cache to watch, but the extension's functions come and go with it.
  static const bool is_watching = pg::call([] {
    CacheRegisterSyscacheCallback(
        PROCOID, [](auto...) { installed.reset(); }, 0);
    return true;
  });
  if (!is_watching || !installed)
    installed = pg::call(get_extension_oid, "pg_offload", true) != InvalidOid;
  return *installed;
}

std::optional<Declined> find_obstacle(RelOptInfo* table, const RangeTblEntry* entry,
                                      bool mixes_barrier) {
  if (entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_MATVIEW) {
    return Declined{"only tables and materialized views are offloaded"};
  }
  if (entry->relid < FirstNormalObjectId) return Declined{"system catalogs are never offloaded"};
  if (settings::excludes_from_offload(entry->relid))
    return Declined{"the table is in pg_offload.excluded_tables"};
  if (entry->tablesample != nullptr) return Declined{"scans with TABLESAMPLE are not offloaded"};
  if (InNoForceRLSOperation()) return Declined{"foreign-key checks are never offloaded"};
  if (!is_heap(entry->relid)) return Declined{"the table's access method is not heap"};
  if (mixes_barrier)
    return Declined{"a condition from outside a security-barrier view is evaluated within it"};
  for (const RestrictInfo* clause : pg::elements<RestrictInfo>(table->baserestrictinfo)) {
    if (IsA(clause->clause, CurrentOfExpr)) return Declined{"WHERE CURRENT OF reads a single row"};
  }
  return std::nullopt;
}

}  // namespace offload
