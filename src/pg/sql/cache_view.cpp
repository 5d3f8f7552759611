// offload.cache and offload.fill_progress
#include <algorithm>

#include "pg/client/server.h"
#include "pg/compat/open_table.h"
#include "pg/compat/result_set.h"
#include "pg/nodes/pinned_segments.h"
#include "pg/sources/cache_rules.h"

extern "C" {
#include <storage/lmgr.h>
#include <utils/acl.h>
#include <utils/rls.h>
}

namespace offload {
namespace {

// As in pg_stats, row security hides a table's figures, which count the rows that it hides.
bool may_read(Oid table, AttrNumber attribute) {
  return pg::call([&] {
    bool is_missing = false;
    return (pg_class_aclcheck_ext(table, GetUserId(), ACL_SELECT, &is_missing) == ACLCHECK_OK ||
            pg_attribute_aclcheck_ext(table, attribute, GetUserId(), ACL_SELECT, &is_missing) ==
                ACLCHECK_OK) &&
           check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
  });
}

double current_share(Relation relation, const ResidentColumn& column) {
  const HeapScan heap = HeapScan::for_looking(relation);
  CachedTable table = describe_table(heap, {});
  table.columns = {column.key};
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Wait);
  const double pages = find_holdings(*connection, column.device, heap, table).total();
  recycle(std::move(connection));
  return pages / std::max<BlockNumber>(heap.blocks, 1);
}

// A table that is being rewritten or dropped is left out, so that monitoring never waits.
void add_row(pg::ResultSet& rows, const ResidentColumn& column) {
  const auto is_readable = [&](AttrNumber number) { return may_read(column.relation, number); };
  if (!std::ranges::all_of(attributes_behind(column.key), is_readable) ||
      !pg::call(ConditionalLockRelationOid, column.relation, AccessShareLock)) {
    return;
  }
  const pg::OpenTable table(column.relation, AccessShareLock);
  pg::call(UnlockRelationOid, column.relation, AccessShareLock);
  if (table.get() == nullptr || file_of(table.get()) != column.file) return;
  rows.add({column.relation, int32_t{column.key.attribute}, column.device,
            static_cast<int64_t>(column.rows), static_cast<int64_t>(column.bytes),
            static_cast<int64_t>(column.hits), current_share(table.get(), column)});
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_list_cache) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (const ResidentColumn& column :
         ask_server<ResidentColumns>(ListResident{MyDatabaseId}).columns) {
      add_row(rows, column);
    }
  });
  PG_RETURN_VOID();
}

OFFLOAD_SQL_FUNCTION(offload_list_fills) {
  pg::enter([&] {
    const std::array<std::string, 5> reasons{"prewarm", "query", "resident_tables", "restart",
                                             "merge"};
    pg::ResultSet rows(fcinfo);
    for (const FillProgress& fill : ask_server<FillList>(ListFills{}).fills) {
      if (fill.database != MyDatabaseId || !may_read(fill.relation, 1)) continue;
      const auto if_running = [&](pg::Field value) {
        return fill.pid != 0 ? value : pg::Field(std::nullopt);
      };
      rows.add({if_running(fill.pid), fill.relation, fill.device,
                reasons.at(static_cast<size_t>(fill.reason)),
                if_running(static_cast<int64_t>(fill.pages_done)),
                if_running(static_cast<int64_t>(fill.pages_total))});
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
