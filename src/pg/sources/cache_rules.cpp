#include "pg/sources/cache_rules.h"

#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "columns/page_set.h"
#include "pg/compat/border.h"
#include "pg/compat/settings.h"
#include "pg/compat/versions.h"
#include "pg/sources/host_expression.h"
#include "pg/sources/page_writers.h"

extern "C" {
#include <access/htup_details.h>
#include <access/parallel.h>
#include <access/xact.h>
#include <utils/datum.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// Rows older than a column read this default, and ALTER TABLE can replace it without touching a
// page.
std::string stored_default(TupleDesc descriptor, AttrNumber number) {
  bool is_null = true;
  const Datum value = pg::call(getmissingattr, descriptor, number, &is_null);
  if (is_null) return "null";
  const FormData_pg_attribute* attribute = TupleDescAttr(descriptor, number - 1);
  if (attribute->attbyval) return std::to_string(value);
  const XXH128_hash_t hash =
      XXH3_128bits(DatumGetPointer(value), pg::call(datumGetSize, value, false, attribute->attlen));
  return format_text("{:x}-{:x}", hash.high64, hash.low64);
}

std::string describe_attribute(TupleDesc descriptor, AttrNumber number) {
  const FormData_pg_attribute* attribute = TupleDescAttr(descriptor, number - 1);
  return format_text("{} {} {} ", attribute->atttypid, attribute->atttypmod,
                     stored_default(descriptor, number));
}

// A column's identity starts with the numbers of the attributes that it is made from, and a colon.
std::string identity_of(TupleDesc descriptor, const ColumnSource& column) {
  std::string numbers;
  std::string inputs;
  for (const AttrNumber number :
       column.computed ? column.computed->attributes : std::vector{column.attribute}) {
    numbers += format_text("{} ", number);
    inputs += describe_attribute(descriptor, number);
  }
  if (column.computed) inputs += column.computed->identity;
  return format_text("{}: {}{}", numbers, inputs, column.form);
}

// A parallel worker is not told which files are new, but it sees who wrote the table's catalog row.
bool may_be_new_file(Relation relation) {
  if (!IsParallelWorker()) {
    return relation->rd_createSubid != InvalidSubTransactionId ||
           pg::first_new_file_subid(relation) != InvalidSubTransactionId;
  }
  return pg::call([&] {
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(relation)));
    if (row == nullptr) return true;
    const bool is_ours = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
    ReleaseSysCache(row);
    return is_ours;
  });
}

// A database cannot be made again or moved while this process is connected to it.
int64_t database_created() {
  static const int64_t time =
      std::filesystem::last_write_time(std::filesystem::path(DatabasePath) / "PG_VERSION")
          .time_since_epoch()
          .count();
  return time;
}

}  // namespace

const char* why_not_cacheable(Relation relation) {
  if (!settings::cache()) return "pg_offload.cache is off";
  if (settings::excludes_from_cache(RelationGetRelid(relation)))
    return "the table is in pg_offload.uncached_tables or pg_offload.excluded_tables";
  if (pg::snapshots_can_expire()) return "old_snapshot_threshold is set";
  if (!RelationIsPermanent(relation))
    return "changes to unlogged and temporary tables leave no LSN";
  // COPY FREEZE adds rows to a new file without clearing a bit or moving the map's LSN.
  if (may_be_new_file(relation))
    return "the table was created, truncated or rewritten in this transaction";
  return nullptr;
}

bool may_use_cache(Relation relation, const std::vector<ColumnSource>& columns) {
  return why_not_cacheable(relation) == nullptr &&
         std::ranges::none_of(columns, [](const ColumnSource& column) {
           return column.computed && column.computed->identity.empty();
         });
}

std::vector<AttrNumber> attributes_behind(const ColumnKey& key) {
  std::istringstream identity(key.identity);
  std::vector<AttrNumber> attributes;
  for (AttrNumber number = 0; identity >> number;) attributes.push_back(number);
  return attributes;
}

Expr* expression_behind(const ColumnKey& key) {
  const size_t start = key.identity.find("({");
  if (start == std::string::npos) return nullptr;
  return pg::as<Expr>(linitial(pg::as<List>(pg::call(stringToNode, &key.identity[start]))));
}

std::string file_of(Relation relation) { return pg::call(pg::main_file_path, relation); }

CachedTable describe_table(const HeapScan& scan, const std::vector<ColumnSource>& columns) {
  CachedTable table{
      file_of(scan.relation), MyDatabaseId, RelationGetRelid(scan.relation), scan.blocks, {},
      database_created()};
  if (scan.snapshot != nullptr) table.unseen = unseen_writers(scan.snapshot);
  TupleDesc descriptor = RelationGetDescr(scan.relation);
  for (const ColumnSource& column : columns) {
    table.columns.push_back({column.attribute, identity_of(descriptor, column)});
  }
  return table;
}

}  // namespace offload
