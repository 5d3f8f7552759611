#include "pg/choice/background_fill.h"

#include <numeric>

#include "pg/choice/cluster_history.h"
#include "pg/choice/fill_sources.h"
#include "pg/client/devices.h"
#include "pg/client/fill_launcher.h"
#include "pg/client/server.h"
#include "pg/compat/open_table.h"
#include "pg/compat/settings.h"
#include "pg/nodes/cache_filling.h"
#include "pg/sources/cache_rules.h"

extern "C" {
#include <access/xact.h>
#include <catalog/namespace.h>
#include <catalog/pg_am_d.h>
#include <catalog/pg_database.h>
#include <catalog/pg_inherits.h>
#include <pgstat.h>
#include <postmaster/bgworker.h>
#include <storage/latch.h>
#include <storage/lmgr.h>
#include <storage/lock.h>
#include <tcop/tcopprot.h>
#include <utils/lsyscache.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// A transaction reads only for so long, so that neither DDL nor VACUUM waits long for it.
constexpr std::chrono::milliseconds kSliceTime(100);
constexpr long kLongestRestMs = 500;

// Returns for how many times a slice's length the worker then rests.
int rest_after(FillReason reason) {
  return reason == FillReason::Query ? 0 : reason == FillReason::Merge ? 3 : 1;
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

// LockHasWaiters does not work for a lock that was taken by the fast path.
bool is_table_wanted(Oid table) {
  const LockData* locks = pg::call(GetLockStatusData);
  return std::ranges::any_of(
      std::span(locks->locks, locks->nelements), [&](const LockInstanceData& lock) {
        return lock.waitLockMode == AccessExclusiveLock &&
               lock.locktag.locktag_type == LOCKTAG_RELATION &&
               lock.locktag.locktag_field1 == MyDatabaseId && lock.locktag.locktag_field2 == table;
      });
}

void in_transaction(const std::function<void()>& body) {
  pg::call([] {
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
  });
  body();
  pg::call([] {
    PopActiveSnapshot();
    CommitTransactionCommand();
  });
}

bool is_cacheable_heap(Relation relation) {
  return relation != nullptr && relation->rd_rel->relam == HEAP_TABLE_AM_OID &&
         RelationGetRelid(relation) >= FirstNormalObjectId &&
         why_not_cacheable(relation) == nullptr;
}

// Takes the segments that it has read out of `fill`, and all of them if it cannot go on.
void fill_slice(Fill& fill, FillProgress& progress) {
  const Deadline until = Deadline::clock::now() + kSliceTime;
  std::vector<SegmentNumber> segments = std::exchange(fill.segments, {});
  if (!pg::call(ConditionalLockRelationOid, fill.relation, AccessShareLock)) return;
  const pg::OpenTable table(fill.relation, NoLock);
  if (!is_cacheable_heap(table.get())) return;
  const HeapScan heap = HeapScan::begin(table.get(), GetActiveSnapshot());
  const std::vector<ColumnSource> columns = sources_with_keys(heap, fill.columns);
  const std::vector<PlannedDevice> devices =
      devices_named(fill.device, {.device = {.launches = 1}}, required_devices());
  // A merge would lose the columns that it does not read.
  if (devices.empty() || columns.size() > ColumnSet().size() ||
      (columns.size() < fill.columns.size() &&
       (columns.empty() || fill.reason == FillReason::Merge)))
    return;

  if (segments.empty()) {
    segments.resize(segment_count(heap.blocks));
    std::iota(segments.begin(), segments.end(), 0);
  }
  std::erase_if(segments,
                [&](SegmentNumber segment) { return segment >= segment_count(heap.blocks); });
  progress.pages_total = progress.pages_done;
  for (const SegmentNumber segment : segments)
    progress.pages_total += segment_pages(segment, heap.blocks).size();
  Deadline next_look = until + kSliceTime;
  const FillSlice slice{until, [&] {
                          if (Deadline::clock::now() < next_look) return false;
                          next_look = Deadline::clock::now() + kSliceTime;
                          return is_table_wanted(fill.relation) || is_database_wanted();
                        }};
  try {
    const size_t done = fill_segments(heap, devices.front(), columns, segments, progress, &slice);
    fill.segments.assign(segments.begin() + done, segments.end());
  } catch (const FillEnded&) {
    // Queries read the rest, or ask for it again.
  }
}

void rest(uint64_t nanoseconds) {
  pg::call([&] {
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
              std::min<long>(kLongestRestMs, nanoseconds / 1'000'000), PG_WAIT_EXTENSION);
  });
}

// Returns false if someone waits for the database.
bool serve(Fill fill) {
  // The cache takes all of a fill for one use of the columns.
  pg::call(SetCurrentStatementStartTimestamp);
  FillProgress progress{MyProcPid, fill.reason, fill.device, fill.database, fill.relation};
  bool must_leave = false;
  do {
    const Stopwatch slice;
    in_transaction([&] {
      must_leave = is_database_wanted();
      if (!must_leave) fill_slice(fill, progress);
    });
    rest(rest_after(fill.reason) * slice.nanoseconds());
  } while (!fill.segments.empty() && !must_leave);
  tell_server(FillProgress{MyProcPid});
  if (fill.reason != FillReason::Merge) note_columns_filled();
  return !must_leave;
}

// Only a merge must have all of a row group's columns at once.
bool serve_in_parts(const Fill& fill) {
  if (fill.reason == FillReason::Merge || fill.columns.size() <= kColumnsPerFill)
    return serve(fill);
  for (size_t first = 0; first < fill.columns.size(); first += kColumnsPerFill) {
    Fill part = fill;
    part.columns.assign(
        &fill.columns[first],
        fill.columns.data() + std::min(first + kColumnsPerFill, fill.columns.size()));
    if (!serve(std::move(part))) return false;
  }
  return true;
}

void add_pinned_fills(const settings::ResidentTable& name, std::vector<Fill>& fills) {
  const Oid parent = pg::call([&] {
    return get_relname_relid(name.table.c_str(), get_namespace_oid(name.schema.c_str(), true));
  });
  const char parent_kind = pg::call(get_rel_relkind, parent);
  if (parent < FirstNormalObjectId ||
      (parent_kind != RELKIND_RELATION && parent_kind != RELKIND_MATVIEW &&
       parent_kind != RELKIND_PARTITIONED_TABLE)) {
    return pg::report(
        WARNING,
        {"42P01", format_text("\"{}.{}\" in pg_offload.resident_tables is not a user's table",
                              name.schema, name.table)});
  }
  const List* members = pg::call(find_all_inheritors, parent, NoLock, nullptr);
  for (int index = 0; index < list_length(members); ++index) {
    const Oid member = list_nth_oid(members, index);
    const char kind = pg::call(get_rel_relkind, member);
    if ((kind != RELKIND_RELATION && kind != RELKIND_MATVIEW) ||
        !pg::call(ConditionalLockRelationOid, member, AccessShareLock))
      continue;
    if (const pg::OpenTable table(member, NoLock); is_cacheable_heap(table.get())) {
      fills.push_back(
          {FillReason::Pinned, required_devices().front().id, MyDatabaseId, member,
           describe_table(HeapScan::for_looking(table.get()), sources_of_table(table.get()))
               .columns});
    }
    pg::call(UnlockRelationOid, member, AccessShareLock);
  }
}

std::optional<Fill> take_fill() { return ask_server<TakenFill>(TakeFill{MyDatabaseId}).fill; }

}  // namespace

void start_background_fill(const std::string& device, const std::vector<TableDemand>& tables) {
  QueueFills request;
  for (const TableDemand& demand : tables) {
    if (!demand.columns || !demand.can_fill_in_background) continue;
    for (const Oid table : demand.tables)
      request.fills.push_back({FillReason::Query, device, MyDatabaseId, table, *demand.columns});
  }
  try {
    std::unique_ptr<Connection> connection = connect_to_server(Patience::Later);
    if (!connection) return;
    connection->send(std::move(request));
    recycle(std::move(connection));
    if (!is_filling_in_background()) start_fill_worker();
  } catch (const DeviceError&) {
    // The query asks again later.
  }
}

void fill_in_background() {
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  const Descriptor office = take_fill_office();
  if (!office) return;

  // The worker runs no user's code, and a query that asks has passed its checks of privileges.
  const std::string_view pinned_database = MyBgworkerEntry->bgw_extra;
  std::optional<Fill> fill;
  if (!pinned_database.empty()) {
    pg::call([] {
      ErrorContextCallback context{
          error_context_stack, [](void*) { errcontext("database in pg_offload.resident_tables"); }};
      error_context_stack = &context;
      BackgroundWorkerInitializeConnection(MyBgworkerEntry->bgw_extra, nullptr, 0);
      error_context_stack = context.previous;
    });
  } else if (fill = take_fill(); fill) {
    pg::call(BackgroundWorkerInitializeConnectionByOid, fill->database, InvalidOid, 0);
    tell_server(FillProgress{.pid = MyProcPid, .database = MyDatabaseId});
  } else {
    return;
  }
  pg::call(pgstat_report_activity, STATE_RUNNING, "making columns resident");
  pg::call(SetConfigOption, "pg_offload.device", "auto", PGC_USERSET, PGC_S_OVERRIDE);
  pg::call(SetConfigOption, "default_transaction_isolation", "read committed", PGC_USERSET,
           PGC_S_OVERRIDE);
  if (!fill) {
    in_transaction([&] {
      QueueFills request;
      for (const settings::ResidentTable& name : settings::resident_tables()) {
        if (name.database == pinned_database) add_pinned_fills(name, request.fills);
      }
      tell_server(std::move(request));
    });
    fill = take_fill();
  }
  while (fill && serve_in_parts(*fill)) fill = take_fill();
}

}  // namespace offload
