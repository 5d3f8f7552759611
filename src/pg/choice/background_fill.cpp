#include "pg/choice/background_fill.h"

#include <sys/file.h>
#include <unistd.h>

#include "pg/choice/cluster_history.h"
#include "pg/choice/demand_codec.h"
#include "pg/client/devices.h"
#include "pg/client/runtime_folder.h"
#include "pg/client/server.h"
#include "pg/compat/open_table.h"
#include "pg/nodes/cache_filling.h"
#include "pg/sources/cache_rules.h"
#include "pg/sources/raw_reader.h"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_am_d.h>
#include <catalog/pg_database.h>
#include <pgstat.h>
#include <postmaster/bgworker.h>
#include <storage/lmgr.h>
#include <tcop/tcopprot.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// A transaction reads only so many, so that neither DDL nor VACUUM waits long for it.
constexpr SegmentNumber kSliceSegments = 8;

// The file has the latest request, and its lock is held by whoever writes or serves it.
Descriptor lock_fill_file() {
  Descriptor file = open_cluster_file("fill");
  return file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : Descriptor();
}

// Its columns' types may have changed since the query saw them.
void add_host_columns(TupleDesc descriptor, const std::string& written,
                      std::vector<ColumnSource>& sources) {
  Expr* expression = pg::as<Expr>(pg::call(stringToNode, written.c_str()));
  for (const Var* column : pg::variables_in(expression)) {
    if (column->varattno > descriptor->natts ||
        TupleDescAttr(descriptor, column->varattno - 1)->atttypid != column->vartype)
      return;
  }
  Lowering lowering(1, {HostColumns::Harmless});
  try {
    lowering.lower(expression);
  } catch (const Declined&) {
    return;
  }
  std::ranges::move(lowering.scan().columns, std::back_inserter(sources));
}

// A key describes its attribute's type too, so nothing is found for one that has changed.
std::vector<ColumnSource> sources_of(const HeapScan& heap, const TableDemand& demand) {
  TupleDesc descriptor = RelationGetDescr(heap.relation);
  std::vector<ColumnSource> candidates;
  for (const std::string& expression : demand.host_expressions)
    add_host_columns(descriptor, expression, candidates);
  for (const ColumnKey& key : demand.columns.value()) {
    if (key.attribute > descriptor->natts ||
        TupleDescAttr(descriptor, key.attribute - 1)->attisdropped)
      continue;
    candidates.push_back(RawFormat::of(TupleDescAttr(descriptor, key.attribute - 1)->atttypid)
                             .source(key.attribute));
    try {
      std::ranges::move(sources_of_attribute(heap.relation, key.attribute),
                        std::back_inserter(candidates));
    } catch (const Declined&) {
      // A device can only carry such a value.
    }
  }
  const std::vector<ColumnKey> known = describe_table(heap, candidates).columns;
  std::vector<ColumnSource> found;
  for (const ColumnKey& key : demand.columns.value()) {
    if (const auto same = std::ranges::find(known, key); same != known.end())
      found.push_back(candidates[same - known.begin()]);
  }
  return found;
}

// DROP DATABASE takes this lock, and then waits only a few seconds for connections to end.
bool is_database_wanted() {
  return pg::call([] {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL) return true;
    LockRelease(&tag, RowExclusiveLock, false);
    return false;
  });
}

// Returns whether there is more to do.
bool fill_slice(Oid oid, const TableDemand& demand, const std::string& device,
                SegmentNumber first) {
  if (is_database_wanted() || !pg::call(ConditionalLockRelationOid, oid, AccessShareLock))
    return false;
  const pg::OpenTable table(oid, NoLock);
  if (table.get() == nullptr || table.get()->rd_rel->relam != HEAP_TABLE_AM_OID ||
      why_not_cacheable(table.get()) != nullptr)
    return false;
  const HeapScan heap = HeapScan::begin(table.get(), GetActiveSnapshot());
  fill_cache(heap, devices_named(device, {.device = {.launches = 1}}, selected_devices()),
             sources_of(heap, demand), first, first + kSliceSegments);
  return first + kSliceSegments < segment_count(heap.blocks);
}

void fill_table(Oid oid, const TableDemand& demand, const std::string& device) {
  bool has_more = true;
  for (SegmentNumber first = 0; has_more; first += kSliceSegments) {
    pg::call([] {
      StartTransactionCommand();
      PushActiveSnapshot(GetTransactionSnapshot());
    });
    has_more = fill_slice(oid, demand, device, first);
    pg::call([] {
      PopActiveSnapshot();
      CommitTransactionCommand();
    });
  }
}

}  // namespace

void start_background_fill(const FillRequest& request) {
  {
    const Descriptor file = lock_fill_file();
    const std::string bytes = encode_fill(request);
    if (!file || ftruncate(file.get(), 0) != 0 ||
        write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
      return;
  }
  start_worker("pg_offload fill", kFillEntry, BGWORKER_BACKEND_DATABASE_CONNECTION);
}

bool is_filling_in_background() { return !lock_fill_file(); }

void fill_in_background() {
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  const Descriptor file = lock_fill_file();
  std::string bytes(file ? std::max<off_t>(0, lseek(file.get(), 0, SEEK_END)) : 0, '\0');
  if (bytes.empty() || pread(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes) ||
      ftruncate(file.get(), 0) != 0)
    return;
  const FillRequest request = decode_fill(bytes);

  // It runs no user's code, and the query that asked has passed its checks of privileges.
  pg::call(BackgroundWorkerInitializeConnectionByOid, request.database, InvalidOid, 0);
  pg::call(pgstat_report_activity, STATE_RUNNING, "making columns resident");
  pg::call(SetConfigOption, "pg_offload.device", "auto", PGC_USERSET, PGC_S_OVERRIDE);
  pg::call(SetConfigOption, "default_transaction_isolation", "read committed", PGC_USERSET,
           PGC_S_OVERRIDE);
  // The cache takes all of it for one use of the columns.
  pg::call(SetCurrentStatementStartTimestamp);
  for (const TableDemand& demand : request.tables) {
    if (!demand.columns || !demand.can_fill_in_background) continue;
    for (const Oid table : demand.tables) fill_table(table, demand, request.device);
  }
  note_columns_filled();
}

}  // namespace offload
