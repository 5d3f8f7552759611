// offload.prewarm and offload.evict
#include <algorithm>

#include "pg/choice/cluster_history.h"
#include "pg/client/devices.h"
#include "pg/client/server.h"
#include "pg/compat/declined.h"
#include "pg/compat/open_table.h"
#include "pg/compat/result_set.h"
#include "pg/compat/settings.h"
#include "pg/compat/versions.h"
#include "pg/nodes/cache_filling.h"
#include "pg/nodes/pinned_segments.h"
#include "pg/sources/cache_rules.h"

extern "C" {
#include <access/transam.h>
#include <catalog/objectaddress.h>
#include <catalog/pg_am_d.h>
#include <catalog/pg_inherits.h>
#include <utils/acl.h>
#include <utils/array.h>
#include <utils/lsyscache.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

std::string checked_table_name(Oid table) {
  const char* name = pg::call(get_rel_name, table);
  if (name == nullptr)
    throw Error({"42P01", format_text("relation with OID {} does not exist", table)});
  const char kind = pg::call(get_rel_relkind, table);
  if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW && kind != RELKIND_PARTITIONED_TABLE) {
    throw Error({sqlstate::kWrongObjectType,
                 format_text("\"{}\" is not a table or materialized view", name)});
  }
  return name;
}

void refuse(AclResult reason, Oid table, const std::string& name) {
  pg::call(
      [&] { aclcheck_error(reason, get_relkind_objtype(get_rel_relkind(table)), name.c_str()); });
}

// Calls `visit` for the table and each of its partitions or children that has a heap.
int64_t sum_over_heaps(Oid table, const auto& visit) {
  int64_t sum = 0;
  const List* members = pg::call(find_all_inheritors, table, AccessShareLock, nullptr);
  for (int index = 0; index < list_length(members); ++index) {
    const pg::OpenTable member(list_nth_oid(members, index), AccessShareLock);
    if (member.get() != nullptr && member.get()->rd_rel->relam == HEAP_TABLE_AM_OID)
      sum += visit(member.get());
  }
  return sum;
}

// Throws Declined if the device lacks the column's type.
std::vector<ColumnSource> sources_of(Relation relation, const std::string& name) {
  const AttrNumber number = pg::call(get_attnum, RelationGetRelid(relation), name.c_str());
  if (number <= 0) {
    throw Error(
        {sqlstate::kUndefinedColumn, format_text("column \"{}\" of relation \"{}\" does not exist",
                                                 name, RelationGetRelationName(relation))});
  }
  return sources_of_attribute(relation, number);
}

std::vector<std::string> supported_columns(Relation relation) {
  std::vector<std::string> names;
  for (int index = 0; index < RelationGetNumberOfAttributes(relation); ++index) {
    const FormData_pg_attribute* attribute = TupleDescAttr(RelationGetDescr(relation), index);
    if (attribute->attisdropped) continue;
    try {
      sources_of(relation, NameStr(attribute->attname));
      names.emplace_back(NameStr(attribute->attname));
    } catch (const Declined&) {
      // Nobody asked for this column by name.
    }
  }
  return names;
}

std::vector<std::string> named_columns(Relation relation, Datum array) {
  Datum* values = nullptr;
  int count = 0;
  pg::call([&] {
    deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &values, nullptr,
                      &count);
  });
  std::vector<std::string> names;
  for (const Datum value : std::span(values, count)) {
    const std::string name(pg::bytes_of(value));
    try {
      sources_of(relation, name);
    } catch (const Declined& declined) {
      throw Error({sqlstate::kFeatureNotSupported,
                   format_text("column \"{}\" cannot be kept on a device", name),
                   format_text("The reason is that {}.", declined.reason)});
    }
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

// Returns how many pages are resident after the fill.
double fill(const HeapScan& heap, const std::vector<PlannedDevice>& devices,
            const std::vector<ColumnSource>& columns, FillProgress& progress) {
  fill_cache(heap, devices, columns, progress);
  double pages = 0;
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Wait);
  for (const PlannedDevice& device : devices) {
    pages += find_holdings(*connection, device.id, heap, describe_table(heap, columns)).total();
  }
  recycle(std::move(connection));
  return pages;
}

int64_t prewarm_heap(Relation relation, const std::vector<PlannedDevice>& devices,
                     const std::vector<std::string>& columns) {
  const bool is_catalog = RelationGetRelid(relation) < FirstNormalObjectId;
  if (const char* reason =
          is_catalog ? "system catalogs are never offloaded" : why_not_cacheable(relation)) {
    pg::report(WARNING, {"01000",
                         format_text("table \"{}\" cannot be kept on a device",
                                     RelationGetRelationName(relation)),
                         format_text("The reason is that {}.", reason)});
    return 0;
  }
  std::vector<ColumnSource> sources;
  for (const std::string& name : columns)
    std::ranges::move(sources_of(relation, name), std::back_inserter(sources));
  const HeapScan heap = HeapScan::begin(relation, GetActiveSnapshot());
  double pages = sources.empty() ? 0 : heap.blocks;
  const size_t passes = (sources.size() + kColumnsPerFill - 1) / kColumnsPerFill * devices.size();
  FillProgress progress{MyProcPid,           FillReason::Prewarm,        "",
                        MyDatabaseId,        RelationGetRelid(relation), 0,
                        passes * heap.blocks};
  for (size_t first = 0; first < sources.size(); first += kColumnsPerFill) {
    const size_t end = std::min(first + kColumnsPerFill, sources.size());
    pages = std::min(pages, fill(heap, devices, {&sources[first], sources.data() + end}, progress));
  }
  note_columns_filled();
  return static_cast<int64_t>(pages);
}

int64_t prewarm(Oid table, std::optional<Datum> column_array) {
  const std::string name = checked_table_name(table);
  const bool may_read_all =
      pg::call(pg_class_aclcheck, table, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
  if (!may_read_all && pg::call(pg_attribute_aclcheck_all, table, GetUserId(), ACL_SELECT,
                                ACLMASK_ANY) != ACLCHECK_OK) {
    refuse(ACLCHECK_NO_PRIV, table, name);
  }
  const pg::OpenTable parent(table, AccessShareLock);
  if (parent.get() == nullptr) return 0;
  const std::vector<std::string> columns =
      column_array ? named_columns(parent.get(), *column_array) : supported_columns(parent.get());
  for (const std::string& column : columns) {
    const AttrNumber number = pg::call(get_attnum, table, column.c_str());
    if (!may_read_all &&
        pg::call(pg_attribute_aclcheck, table, number, GetUserId(), ACL_SELECT) != ACLCHECK_OK) {
      refuse(ACLCHECK_NO_PRIV, table, name);
    }
  }
  std::vector<PlannedDevice> devices;
  for (const DeviceInfo& device : required_devices()) {
    if (devices.size() < (settings::device() == "all" ? kMaxScanDevices : 1))
      devices.push_back(planned_device(device));
  }
  return sum_over_heaps(
      table, [&](Relation relation) { return prewarm_heap(relation, devices, columns); });
}

int64_t evict(Oid table) {
  const std::string name = checked_table_name(table);
  if (!pg::call(pg::owns_table, table)) refuse(ACLCHECK_NOT_OWNER, table, name);
  return sum_over_heaps(table, [](Relation relation) {
    return static_cast<int64_t>(ask_server<Evicted>(EvictTable{file_of(relation)}).bytes);
  });
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_prewarm) {
  PG_RETURN_INT64(pg::enter([&] {
    return prewarm(PG_GETARG_OID(0),
                   PG_NARGS() > 1 ? std::optional(PG_GETARG_DATUM(1)) : std::nullopt);
  }));
}

OFFLOAD_SQL_FUNCTION(offload_evict) {
  PG_RETURN_INT64(pg::enter([&] { return evict(PG_GETARG_OID(0)); }));
}

}  // namespace offload
