#include "server/compile/builders.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "common/child_process.h"
#include "common/format.h"
#include "common/stopwatch.h"
#include "server/device/discovery.h"

namespace offload {
namespace {

using Channel = asio::local::stream_protocol::socket;

constexpr int kBuildsPerHelper = 200;  // a compiler's memory only grows
constexpr uint64_t kBuildLimitNs = 600'000'000'000;
constexpr int kStopCheckMs = 20;
// A helper that has had less than a quarter of a core for this long is starved.
constexpr int kStarvedMs = 10'000;
constexpr uint64_t kHelperIdleNs = 60'000'000'000;
constexpr int kHelperNiceness = 19;
constexpr const char* kYield = "yield";

// A query that waits for its kernel is running on the host meanwhile. With autogroups, Linux weighs
// sessions instead of processes, and each backend is a session. Only under SCHED_IDLE does a
// helper's core count as free, so that a query's workers do not start on one core together.
void yield_to_queries() {
  const sched_param none{};
  sched_setscheduler(0, SCHED_IDLE, &none);
  if (setsid() != -1) std::ofstream("/proc/self/autogroup") << kHelperNiceness;
}

void write_text(Channel& channel, const std::string& text) {
  const uint32_t size = text.size();
  asio::write(channel, std::array{asio::buffer(&size, sizeof size), asio::buffer(text)});
}

std::string read_text(Channel& channel) {
  uint32_t size = 0;
  asio::read(channel, asio::buffer(&size, sizeof size));
  std::string text(size, '\0');
  asio::read(channel, asio::buffer(text));
  return text;
}

// A compiler that is killed leaves its files behind, so PoCL gets a folder for each helper.
struct HelperFolder {
  HelperFolder() {
    static std::atomic<uint64_t> count;
    if (const char* shared = std::getenv(kPoclFolderVariable))
      path = format_text("{}/helper.{}", shared, ++count);
  }
  HelperFolder(const HelperFolder&) = delete;
  HelperFolder& operator=(const HelperFolder&) = delete;
  ~HelperFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path;
};

// A busy server needs its kernels most, but has no more than one core to spare for them.
std::mutex priority_turn;

struct Helper {
  explicit Helper(bool should_yield) : yields(should_yield) {
    Channel other(events);
    asio::local::connect_pair(channel, other);
    // /proc/self/exe is the server's own executable, even if an upgrade has replaced the file.
    process.emplace("/proc/self/exe", std::vector<std::string>{kBuilderName},
                    Descriptor(other.release()));
    write_text(channel, yields ? kYield : "");
    write_text(channel, folder.path);
  }

  // Returns false if the helper yields, is starved first, and gets the turn.
  bool wait_for_answer(const std::stop_token& stop, std::unique_lock<std::mutex>& turn) {
    for (const Stopwatch waited; waited.nanoseconds() < kBuildLimitNs;) {
      const int64_t before = process->cpu_milliseconds();
      for (int ms = 0; ms < kStarvedMs; ms += kStopCheckMs) {
        pollfd answer{channel.native_handle(), POLLIN, 0};
        if (poll(&answer, 1, kStopCheckMs) > 0) return true;
        if (stop.stop_requested()) throw build_failure("No query needs it any more.");
      }
      if (yields && process->cpu_milliseconds() - before < kStarvedMs / 4 &&
          (turn || turn.try_lock()))
        return false;
    }
    throw CompilerBreakdown{"The driver's compiler took too long."};
  }

  // Returns whether a helper whose channel has broken ended by itself. LLVM exits on a fatal error,
  // while a lack of memory or an administrator kills it from outside.
  bool has_crashed() {
    const int status = process->kill_and_reap();
    return WIFEXITED(status) || (WTERMSIG(status) != SIGKILL && WTERMSIG(status) != SIGTERM);
  }

  bool yields;
  HelperFolder folder;
  asio::io_context events;
  Channel channel{events};
  std::optional<ChildProcess> process;
  int builds = 0;
  Stopwatch unused;
};

std::mutex helpers_mutex;
std::vector<std::unique_ptr<Helper>> idle_helpers;

std::unique_ptr<Helper> take_helper() {
  const std::lock_guard lock(helpers_mutex);
  std::erase_if(idle_helpers, [](const auto& one) { return one->process->reap().has_value(); });
  if (idle_helpers.empty()) return std::make_unique<Helper>(true);
  std::unique_ptr<Helper> helper = std::move(idle_helpers.back());
  idle_helpers.pop_back();
  return helper;
}

void give_back_helper(std::unique_ptr<Helper> helper) {
  if (!helper->yields || ++helper->builds >= kBuildsPerHelper) return;
  helper->unused = {};
  const std::lock_guard lock(helpers_mutex);
  idle_helpers.push_back(std::move(helper));
}

cl::Context context_for(const std::string& key) {
  for (const FoundDevice& found : discover_devices("all")) {
    if (device_key(found) == key) return {found.handle};
  }
  throw build_failure("The compiler's process cannot find the device with the same driver.");
}

std::string compile(const cl::Context& context, const std::string& source,
                    const std::string& options) {
  const cl::Program program(context, source);
  try {
    program.build(context.getInfo<CL_CONTEXT_DEVICES>(), options.c_str());
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw build_failure(logs.empty() || logs.front().second.empty() ? describe(error) + "."
                                                                    : logs.front().second);
  }
  const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  if (binary.empty()) throw build_failure("The driver gives no binary for it.");
  return {binary.begin(), binary.end()};
}

}  // namespace

DeviceError build_failure(const std::string& detail) {
  return DeviceError({sqlstate::kSystemError, "could not build the kernel for a scan", detail});
}

std::string compile_in_helper(const std::string& device, const std::string& source,
                              const std::string& options, const std::stop_token& stop) {
  std::string problem;
  std::string binary;
  try {
    std::unique_lock turn(priority_turn, std::defer_lock);
    std::unique_ptr<Helper> helper = take_helper();
    for (;;) {
      try {
        for (const std::string* part : {&device, &source, &options})
          write_text(helper->channel, *part);
        if (!helper->wait_for_answer(stop, turn)) {
          // A process cannot take its priority back.
          helper = std::make_unique<Helper>(false);
          continue;
        }
        problem = read_text(helper->channel);
        binary = read_text(helper->channel);
        break;
      } catch (const std::system_error&) {
        if (!helper->has_crashed()) throw;
        if (helper->builds == 0) throw CompilerBreakdown{"It crashed the driver's compiler."};
        // An earlier build may have done the damage.
        helper = std::make_unique<Helper>(true);
      }
    }
    give_back_helper(std::move(helper));
  } catch (const std::system_error& error) {
    throw build_failure(std::string("The compiler's process failed: ") + error.what() + ".");
  }
  if (binary.empty()) throw build_failure(problem);
  return binary;
}

void stop_idle_helpers() {
  const std::lock_guard lock(helpers_mutex);
  std::erase_if(idle_helpers,
                [](const auto& helper) { return helper->unused.nanoseconds() > kHelperIdleNs; });
}

void serve_builds() {
  prctl(PR_SET_NAME, kBuilderName);
  // The helper ends with the server, in the middle of a build too.
  std::thread([] {
    for (pollfd server{STDIN_FILENO, POLLRDHUP, 0}; poll(&server, 1, -1) <= 0;) {
    }
    std::_Exit(EXIT_SUCCESS);
  }).detach();

  asio::io_context events;
  Channel channel(events, asio::local::stream_protocol(), STDIN_FILENO);
  // The compiler keeps its state for as long as a context exists.
  std::map<std::string, cl::Context> contexts;
  try {
    if (read_text(channel) == kYield) yield_to_queries();
    setenv(kPoclFolderVariable, read_text(channel).c_str(), 1);
    for (;;) {
      const std::string device = read_text(channel);
      const std::string source = read_text(channel);
      const std::string options = read_text(channel);
      std::string problem;
      std::string binary;
      try {
        if (!contexts.contains(device)) contexts.emplace(device, context_for(device));
        binary = compile(contexts.at(device), source, options);
      } catch (const Error& error) {
        problem = error.report().detail;
      } catch (const cl::Error& error) {
        problem = describe(error) + ".";
      }
      write_text(channel, problem);
      write_text(channel, binary);
    }
  } catch (const std::system_error&) {
    std::_Exit(EXIT_SUCCESS);
  }
}

}  // namespace offload
