#include "client/supervisor.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>
#include <tuple>

#include "postgres/border.h"
#include "postgres/settings.h"
#include "protocol/messages.h"
#include "support/posix.h"
#include "support/stopwatch.h"

extern "C" {
#include <postmaster/bgworker.h>
#include <postmaster/interrupt.h>
#include <storage/latch.h>
#include <utils/guc.h>
#include <utils/wait_event.h>
}

namespace offload {
namespace {

constexpr const char* kLockPath = "pgsql_tmp_offload/lock";
constexpr long kFirstBackoffMs = 50;
// Past this the worker gives up and frees its slot. A later query starts another.
constexpr long kLastBackoffMs = 1600;
constexpr uint64_t kHealthyRunNs = 5'000'000'000;

// A lock on an open file description dies with its process, and can be tested without taking it.
struct flock whole_file_lock() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

Descriptor win_election() {
  if (mkdir(kRuntimeFolder, S_IRWXU) != 0 && errno != EEXIST) check_system_call(-1, kRuntimeFolder);
  Descriptor file(check_system_call(
      open(kLockPath, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR), kLockPath));
  struct flock lock = whole_file_lock();
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0 ? std::move(file) : Descriptor();
}

class ServerProcess {
 public:
  ServerProcess() {
    int ends[2];
    check_system_call(pipe2(ends, O_CLOEXEC), "pipe2");
    const Descriptor input(ends[0]);
    lifeline_ = Descriptor(ends[1]);
    check_system_call(fcntl(lifeline_.get(), F_SETFL, O_NONBLOCK), "fcntl");

    // The server inherits none of PostgreSQL's descriptors or signal settings.
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    std::string path = std::filesystem::path(library_path()).replace_filename("pg_offload_server");
    char* const arguments[] = {path.data(), nullptr};
    errno = posix_spawn(&pid_, path.c_str(), &actions, &attributes, arguments, environ);
    const int result = errno == 0 ? 0 : -1;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    check_system_call(result, path.c_str());
  }

  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  ~ServerProcess() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // A server that has died, or reads nothing, misses them. The next one is told at its start.
  void send_budgets() const {
    const Budgets budgets{settings::gpu_cache_bytes(), settings::cpu_cache_bytes()};
    std::ignore = write(lifeline_.get(), &budgets, sizeof budgets);
  }

  // Its wait status, once it has ended.
  std::optional<int> reap() {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
    pid_ = 0;
    return status;
  }

 private:
  pid_t pid_ = 0;
  Descriptor lifeline_;  // the server exits when this closes, however the worker ends
};

// Sleeps until a signal, or for `timeout_ms` if that is not negative.
void idle(long timeout_ms) {
  pg::call([&] {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (timeout_ms < 0 ? 0 : WL_TIMEOUT),
              timeout_ms, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if (ConfigReloadPending != 0) {
      ConfigReloadPending = 0;
      ProcessConfigFile(PGC_SIGHUP);
    }
  });
}

void run_server_until_it_ends() {
  ServerProcess server;
  while (ShutdownRequestPending == 0) {
    if (const std::optional<int> status = server.reap()) {
      if (ShutdownRequestPending != 0) return;
      pg::report(LOG, {sqlstate::kSystemError, "pg_offload compute server stopped",
                       format_text("The {}.", pg::call(wait_result_to_str, *status))});
      return;
    }
    server.send_budgets();
    idle(-1);
  }
}

}  // namespace

void supervise_server() {
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGCHLD, [](int) { SetLatch(MyLatch); });
  BackgroundWorkerUnblockSignals();

  const Descriptor office = win_election();
  if (!office) return;
  for (long backoff = kFirstBackoffMs; backoff <= kLastBackoffMs; backoff *= 2) {
    const Stopwatch run;
    run_server_until_it_ends();
    if (ShutdownRequestPending != 0) return;
    if (run.nanoseconds() > kHealthyRunNs) backoff = kFirstBackoffMs;
    ResetLatch(MyLatch);
    idle(backoff);
  }
}

bool is_supervised() {
  const Descriptor file(open(kLockPath, O_RDWR | O_CLOEXEC));
  struct flock lock = whole_file_lock();
  return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::string library_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&library_path), &library);
  return library.dli_fname;
}

}  // namespace offload
