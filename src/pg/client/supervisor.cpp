#include "pg/client/supervisor.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <sys/stat.h>
#include <sys/wait.h>
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>
#include <tuple>

#include "common/child_process.h"
#include "common/posix.h"
#include "common/stopwatch.h"
#include "pg/client/fill_launcher.h"
#include "pg/client/runtime_folder.h"
#include "pg/compat/border.h"
#include "pg/compat/settings.h"
#include "protocol/codec.h"
#include "protocol/messages.h"
#include "protocol/runtime_files.h"
#include "protocol/supervision.h"

extern "C" {
#include <common/file_perm.h>
#include <postmaster/bgworker.h>
#include <postmaster/interrupt.h>
#include <storage/latch.h>
#include <utils/guc.h>
#include <utils/wait_event.h>
}

namespace offload {
namespace {

constexpr long kFirstBackoffMs = 50;
// If no server has ever come up by this backoff, the worker frees its slot. A later query starts
// another.
constexpr long kLastFirstBackoffMs = 1600;
constexpr long kLongestBackoffMs = 12'800;
constexpr uint64_t kHealthyRunNs = 5'000'000'000;
// Both limits are in heartbeats, which this worker counts only while it runs itself.
constexpr int kSilenceLimit = 3000 / kHeartbeatMs;
constexpr int kStartLimit = 120'000 / kHeartbeatMs;

constexpr const char* kHotSetSuffix = "hot";

Descriptor win_election() {
  make_runtime_folder();
  const std::string path = lock_path();
  Descriptor file(check_system_call(
      open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, pg_file_create_mode), path.c_str()));
  return try_to_lock(file) ? std::move(file) : Descriptor();
}

// Returns where this library was loaded from. The server is beside it.
std::string library_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&library_path), &library);
  return library.dli_fname;
}

// A change to these arguments takes a restart of the server.
std::vector<std::string> server_arguments() {
  return {"pg_offload_server",
          std::to_string(kProtocolVersion),
          std::string(settings::allowed_devices()),
          std::to_string(settings::cpu_threads()),
          settings::kernel_tier() == KernelTier::Fused ? "0" : "1",
          cluster_file_path(kHotSetSuffix)};
}

// A server that has died, or reads nothing, misses the budgets. The next one is told at its start.
void send_budgets(const Descriptor& lifeline) {
  const Budgets budgets = settings::budgets();
  std::ignore = write(lifeline.get(), &budgets, sizeof budgets);
}

// Sleeps until a signal or the timeout. Returns whether the configuration was reloaded.
bool idle(long timeout_ms) {
  return pg::call([&] {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | WL_TIMEOUT, timeout_ms,
              PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if (ConfigReloadPending == 0) return false;
    ConfigReloadPending = 0;
    ProcessConfigFile(PGC_SIGHUP);
    return true;
  });
}

// Returns the server's wait status, unless it was ended on purpose.
std::optional<int> run_server(const Descriptor& ledger_file, const Ledger& ledger) {
  int ends[2];
  check_system_call(pipe2(ends, O_CLOEXEC), "pipe2");
  const Descriptor input(ends[0]);
  const Descriptor lifeline(ends[1]);
  check_system_call(fcntl(lifeline.get(), F_SETFL, O_NONBLOCK), "fcntl");
  const std::vector<std::string> arguments = server_arguments();
  uint64_t heartbeats = ledger.heartbeats;
  ChildProcess server(std::filesystem::path(library_path()).replace_filename(arguments.front()),
                      arguments, input, &ledger_file);
  send_budgets(lifeline);
  FillLauncher fills;
  for (int patience = kStartLimit;
       ShutdownRequestPending == 0 && arguments == server_arguments();) {
    if (const std::optional<int> status = server.reap()) return status;
    const Stopwatch slept;
    if (idle(kHeartbeatMs)) {
      send_budgets(lifeline);
      fills.note_reload();
    }
    if (ShutdownRequestPending == 0 && access(socket_path().c_str(), F_OK) == 0)
      fills.poll(ledger.has_fills);
    if (slept.nanoseconds() > kHeartbeatMs * 500'000UL) --patience;
    if (std::exchange(heartbeats, ledger.heartbeats) != ledger.heartbeats) patience = kSilenceLimit;
    if (patience != 0) continue;
    pg::report(LOG, {sqlstate::kSystemError,
                     "killing pg_offload compute server, which has fallen silent"});
    server.kill();
    --patience;
  }
  return std::nullopt;
}

// A copy of a stopped cluster then meets no socket, and no folder that its group cannot read.
void remove_server_files() {
  std::error_code ignored;
  for (const std::string& path : {socket_path(), driver_code_folder()})
    std::filesystem::remove_all(path, ignored);
}

void note_end(int status, Ledger& ledger) {
  const std::string detail = format_text("The {}.", pg::call(wait_result_to_str, status));
  pg::report(LOG, {sqlstate::kSystemError, "pg_offload compute server stopped", detail});
  const bool has_said_why = WIFEXITED(status) && WEXITSTATUS(status) == kExitDeviceFailed;
  ledger.has_crashed = has_said_why || (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL &&
                                        WTERMSIG(status) != SIGTERM);
  if (!has_said_why) ledger.set_last_error("compute server stopped: " + detail);
}

}  // namespace

void supervise_server() {
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGCHLD, [](auto...) { SetLatch(MyLatch); });
  BackgroundWorkerUnblockSignals();

  const Descriptor office = win_election();
  if (!office) return;
  const Descriptor ledger_file = create_memory_file(sizeof(Ledger));
  const SharedMapping mapping(ledger_file, sizeof(Ledger));
  auto& ledger = *reinterpret_cast<Ledger*>(mapping.bytes().data());
  for (long backoff = kFirstBackoffMs; ledger.heartbeats > 0 || backoff <= kLastFirstBackoffMs;) {
    const Stopwatch run;
    const std::optional<int> status = run_server(ledger_file, ledger);
    remove_server_files();
    if (ShutdownRequestPending != 0) return;
    if (!status) continue;
    note_end(*status, ledger);
    if (WIFEXITED(*status) && WEXITSTATUS(*status) == kExitOtherVersion) return;
    if (run.nanoseconds() > kHealthyRunNs) backoff = kFirstBackoffMs;
    ResetLatch(MyLatch);
    idle(std::exchange(backoff, std::min(2 * backoff, kLongestBackoffMs)));
  }
}

bool is_supervised() {
  return is_locked(Descriptor(open(lock_path().c_str(), O_RDWR | O_CLOEXEC)));
}

bool has_columns_to_refill() {
  return !settings::resident_tables().empty() ||
         (settings::autoprewarm() && access(cluster_file_path(kHotSetSuffix).c_str(), F_OK) == 0);
}

}  // namespace offload
