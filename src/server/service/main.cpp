// pg_offload_server: started in the data directory, as protocol/supervision.h describes.
#include <malloc.h>
#include <paths.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "common/child_process.h"
#include "protocol/codec.h"
#include "protocol/runtime_files.h"
#include "server/compile/builders.h"
#include "server/policy/host_limits.h"
#include "server/service/connections.h"
#include "server/service/fill_queue.h"
#include "server/service/hot_set_file.h"
#include "server/service/journal.h"
#include "server/service/log.h"

namespace offload {
namespace {

using Socket = asio::local::stream_protocol::socket;

constexpr auto kHousekeepingPeriod = std::chrono::seconds(2);
constexpr auto kAcceptRetryDelay = std::chrono::milliseconds(50);
constexpr std::chrono::seconds kFirstDeviceRetry(1);
constexpr std::chrono::seconds kLongestDeviceRetry(3600);

// Drivers would otherwise write under a home folder, which the server's user may not have.
void point_driver_caches_at_runtime_folder() {
  const std::filesystem::path folder = std::filesystem::absolute(kRuntimeFolder);
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  // Programs are in our own store, with checksums. The drivers' folders only serve to unpack them.
  const std::filesystem::path unpacked = std::filesystem::absolute(driver_code_folder());
  std::error_code ignored;
  std::filesystem::remove_all(unpacked, ignored);
  setenv(kPoclFolderVariable, unpacked.c_str(), 1);
  setenv("POCL_KERNEL_CACHE", "0", 1);
  setenv("CUDA_CACHE_PATH", (folder / "cuda").c_str(), 0);
  // PoCL would compile each kernel once more at its first launch, in this process.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);
}

// PoCL runs the system's linker, and Debian starts PostgreSQL with no PATH.
void provide_search_path() {
  const char* path = std::getenv("PATH");
  if (path == nullptr || *path == '\0') setenv("PATH", _PATH_STDPATH, 1);
}

// OpenCL has no setting for the number of threads. The first name is that of PoCL before version 4.
void limit_cpu_threads(uint64_t wanted) {
  const uint64_t threads = wanted != 0 ? std::min(wanted, allowed_cores()) : usable_cores();
  for (const char* name : {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"})
    setenv(name, std::to_string(threads).c_str(), 1);
}

void prepare_for_many_requests() {
  rlimit files{};
  check_system_call(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
  files.rlim_cur = files.rlim_max;
  check_system_call(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
  // A query on resident columns would spend longer faulting in its messages than in its kernel.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

// A CPU driver keeps a kernel's private memory on its threads' stacks.
void enlarge_thread_stacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

// A merge has only a few segments, so that a fill for a query soon gets its turn.
void queue_merges(Device& device) {
  constexpr size_t kMergedSegments = 32;
  std::vector<Fill> parts;
  for (Fill& merge : device.residency().take_merges()) {
    merge.device = device.info().id;
    for (const SegmentNumber segment : std::exchange(merge.segments, {})) {
      if (merge.segments.size() == kMergedSegments) {
        parts.push_back(merge);
        merge.segments.clear();
      }
      merge.segments.push_back(segment);
    }
    parts.push_back(std::move(merge));
  }
  FillQueue::of_server().add(std::move(parts));
}

class Server {
 public:
  Server(const std::string& allowed_devices, bool expects_to_interpret,
         const std::string& hot_set_file)
      : devices_(allowed_devices),
        expects_to_interpret_(expects_to_interpret),
        hot_set_(hot_set_file, devices_) {}

  void run() {
    asio::read(worker_, asio::buffer(&budgets_, sizeof budgets_));
    apply_budgets();
    beat();
    std::thread([this] { bring_up_devices(); }).detach();
    events_.run();
  }

 private:
  static asio::local::stream_protocol::endpoint fresh_endpoint() {
    const std::string path = socket_path();
    std::filesystem::remove(path);
    return path;
  }

  // The server listens only once the devices are tested, so that `auto` never waits for them.
  void bring_up_devices() {
    bool are_tested = devices_.test();
    asio::post(events_, [this] {
      acceptor_ = {events_, fresh_endpoint()};
      accept();
      std::thread([this] { keep_house(); }).detach();
    });
    for (auto delay = kFirstDeviceRetry;; delay = std::min(2 * delay, kLongestDeviceRetry)) {
      // A compiler would disturb the measuring.
      const bool are_measured = devices_.calibrate();
      if (expects_to_interpret_) devices_.start_interpreters();
      if (are_tested && are_measured) return;
      std::this_thread::sleep_for(delay);
      are_tested = devices_.test();
    }
  }

  void apply_budgets() {
    devices_.set_budgets(budgets_);
    remembers_hot_set_ = budgets_.remembers_hot_set;
    asio::async_read(worker_, asio::buffer(&budgets_, sizeof budgets_),
                     [this](std::error_code worker_is_gone, size_t) {
                       // Nothing is worth saving, and drivers' exit handlers can hang on a running
                       // kernel.
                       if (worker_is_gone) std::_Exit(EXIT_SUCCESS);
                       apply_budgets();
                     });
  }

  void accept() {
    acceptor_.async_accept(unwatched_, [this](std::error_code failure, Socket socket) {
      if (failure) {
        // If the server is out of descriptors, the connection stays in the backlog, and would fail
        // again at once.
        std::this_thread::sleep_for(kAcceptRetryDelay);
      } else {
        start_serving(std::move(socket), devices_);
      }
      accept();
    });
  }

  void beat() {
    if (!journal::beat()) {
      journal::note_error("OpenCL device does not finish a kernel");
      std::_Exit(kExitDeviceFailed);
    }
    timer_.expires_after(std::chrono::milliseconds(kHeartbeatMs));
    timer_.async_wait([this](std::error_code) { beat(); });
  }

  // Housekeeping runs on a thread of its own, so that a slow disk does not stop the heartbeat.
  [[noreturn]] void keep_house() {
    journal::ledger().has_fills = false;
    if (remembers_hot_set_) hot_set_.restore();
    for (;;) {
      std::this_thread::sleep_for(kHousekeepingPeriod);
      stop_idle_helpers();
      const bool is_merging = FillQueue::of_server().has(FillReason::Merge);
      for (Device* device : devices_.usable()) {
        try {
          device->keep_house();
        } catch (const cl::Error& error) {
          journal::note_error("could not move resident columns: " + describe(error));
        }
        if (!is_merging) queue_merges(*device);
      }
      remembers_hot_set_ ? hot_set_.save() : hot_set_.remove();
    }
  }

  DeviceSet devices_;
  bool expects_to_interpret_;
  Budgets budgets_;
  std::atomic<bool> remembers_hot_set_ = false;
  HotSetFile hot_set_;
  asio::io_context events_;
  // This context is never run, so a connection's traffic does not wake the main thread.
  asio::io_context unwatched_;
  asio::local::stream_protocol::acceptor acceptor_{events_};
  asio::posix::stream_descriptor worker_{events_, STDIN_FILENO};
  asio::steady_timer timer_{events_};
};

void run_server(const std::vector<std::string>& arguments) {
  if (arguments.size() != 6 || arguments[1] != std::to_string(kProtocolVersion)) {
    log_line("this program is started by the pg_offload library of the same version");
    std::_Exit(kExitOtherVersion);
  }
  // The end of the pipe would not reach a process that is stopped or stuck.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const SharedMapping ledger(Descriptor(ChildProcess::kExtra), sizeof(Ledger));
  journal::open(*reinterpret_cast<Ledger*>(ledger.bytes().data()));
  point_driver_caches_at_runtime_folder();
  provide_search_path();
  limit_cpu_threads(std::stoul(arguments[3]));
  prepare_for_many_requests();
  enlarge_thread_stacks();
  Server(arguments[2], arguments[4] == "1", arguments[5]).run();
}

}  // namespace
}  // namespace offload

int main(int count, char** arguments) {
  try {
    std::signal(SIGPIPE, SIG_IGN);
    if (std::string_view(arguments[0]) == offload::kBuilderName) offload::serve_builds();
    offload::run_server({arguments, arguments + count});
  } catch (const std::exception& error) {
    offload::log_line(error.what());
  }
  std::_Exit(EXIT_FAILURE);
}
