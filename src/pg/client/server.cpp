#include "pg/client/server.h"

#include <optional>
#include <utility>
#include <vector>

#include "common/stopwatch.h"
#include "pg/client/supervisor.h"
#include "pg/compat/border.h"
#include "pg/compat/versions.h"

extern "C" {
#include <access/xact.h>
#include <executor/executor.h>
#include <postmaster/bgworker.h>
#include <storage/latch.h>
#include <utils/wait_event.h>
}

namespace offload {
namespace {

constexpr size_t kMaxIdleConnections = 4;
constexpr uint64_t kStartTimeoutNs = 60'000'000'000;
// Backends that start at once each take a slot, until all but one of their workers have left.
constexpr uint64_t kSlotTimeoutNs = 500'000'000;
// How often a backend that does not wait asks again for a server that will not start.
constexpr uint64_t kStartRetryNs = 10'000'000'000;
constexpr long kPollMs = 5;
// This limit is far longer than any job, so a server that is silent for this long is stuck.
constexpr long kSilenceLimitMs = 10'000;

std::vector<std::unique_ptr<Connection>> idle_connections;
bool is_wanted = false;
ExecutorEnd_hook_type next_end_hook = nullptr;

BackgroundWorker supervisor() {
  return describe_worker("pg_offload supervisor", "pg_offload_supervisor_main");
}

Report no_free_slot() {
  return {sqlstate::kConfigurationLimitExceeded, "could not start the compute server",
          "No background worker slot is free.", "Increase max_worker_processes."};
}

void start_without_waiting() {
  static std::optional<Stopwatch> since_last_try;
  if (is_supervised() || (since_last_try && since_last_try->nanoseconds() < kStartRetryNs)) return;
  since_last_try.emplace();
  if (start_worker(supervisor()) == nullptr) pg::report(LOG, no_free_slot());
}

void start_if_wanted() {
  if (std::exchange(is_wanted, false)) pg::enter(start_without_waiting);
}

void end_query(QueryDesc* query) {
  (next_end_hook != nullptr ? next_end_hook : standard_ExecutorEnd)(query);
  start_if_wanted();
}

// Without the server, every query may run into statement_timeout.
void end_transaction(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_ABORT) start_if_wanted();
}

DeviceError did_not_start(const char* detail) {
  return DeviceError({sqlstate::kConnectionFailure, "could not connect to the compute server",
                      detail,
                      "See the server log. pg_offload_server needs the OpenCL loader, which Debian "
                      "and Ubuntu package as ocl-icd-libopencl1."});
}

std::unique_ptr<Connection> start_and_wait() {
  const Stopwatch waited;
  BackgroundWorkerHandle* worker = nullptr;
  while (waited.nanoseconds() < kStartTimeoutNs) {
    if (!is_supervised()) {
      pid_t pid = 0;
      if (worker == nullptr) {
        worker = start_worker(supervisor());
      } else if (pg::call(GetBackgroundWorkerPid, worker, &pid) == BGWH_STOPPED &&
                 !is_supervised()) {
        throw did_not_start("It stopped before it accepted connections.");
      }
      if (worker == nullptr && waited.nanoseconds() > kSlotTimeoutNs)
        throw DeviceError(no_free_slot());
    }
    pg::call([] {
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, kPollMs,
                pg::device_wait_event());
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
    });
    if (auto connection = Connection::open()) return connection;
  }
  throw did_not_start("It did not accept connections within a minute.");
}

std::unique_ptr<Connection> find_connection(Patience patience) {
  while (!idle_connections.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_connections.back());
    idle_connections.pop_back();
    if (connection->is_alive()) return connection;
  }
  if (auto connection = Connection::open()) return connection;
  if (patience == Patience::Wait) return start_and_wait();
  is_wanted = patience == Patience::Later;
  if (!is_wanted) start_without_waiting();
  return nullptr;
}

}  // namespace

BackgroundWorker describe_worker(const char* name, const char* entry) {
  BackgroundWorker worker{};
  strlcpy(worker.bgw_name, name, sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, name, sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "$libdir/pg_offload", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, entry, sizeof worker.bgw_function_name);
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  return worker;
}

BackgroundWorkerHandle* start_worker(BackgroundWorker worker) {
  BackgroundWorkerHandle* handle = nullptr;
  return pg::call(RegisterDynamicBackgroundWorker, &worker, &handle) ? handle : nullptr;
}

std::unique_ptr<Connection> connect_to_server(Patience patience) {
  std::unique_ptr<Connection> connection = find_connection(patience);
  if (connection)
    connection->limit_waits(patience == Patience::Wait ? Connection::kNoLimit : kSilenceLimitMs);
  return connection;
}

void start_server(Patience patience) {
  try {
    if (auto connection = find_connection(patience)) recycle(std::move(connection));
  } catch (const DeviceError&) {
    if (patience == Patience::Wait) throw;
  }
}

// After a crash, PostgreSQL starts a preloaded worker again only if that has a restart time.
void start_server_to_refill() {
  if (process_shared_preload_libraries_in_progress) {
    BackgroundWorker worker = supervisor();
    worker.bgw_restart_time = kStartRetryNs / 1'000'000'000;
    worker.bgw_main_arg = BoolGetDatum(true);
    pg::call(RegisterBackgroundWorker, &worker);
  } else if (IsUnderPostmaster && MyBgworkerEntry == nullptr && has_columns_to_refill()) {
    start_without_waiting();
  }
}

void tell_server(const Request& request) {
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Wait);
  connection->send(request);
  recycle(std::move(connection));
}

void install_server_hooks() {
  next_end_hook = std::exchange(ExecutorEnd_hook, end_query);
  pg::call(RegisterXactCallback, end_transaction, nullptr);
}

void log_fallback(const std::string& what, const DeviceError& error) {
  static TimestampTz reported_statement = 0;
  if (std::exchange(reported_statement, GetCurrentStatementStartTimestamp()) ==
      GetCurrentStatementStartTimestamp())
    return;
  const Report& cause = error.report();
  pg::report(LOG, {cause.code, what + ": " + cause.message, cause.detail});
}

void recycle(std::unique_ptr<Connection> connection) {
  connection->set_deadline({});
  if (idle_connections.size() < kMaxIdleConnections)
    idle_connections.push_back(std::move(connection));
}

}  // namespace offload
