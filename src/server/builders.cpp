#include "server/builders.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <condition_variable>
#include <fstream>
#include <map>
#include <thread>

#include "support/child_process.h"
#include "support/error.h"
#include "support/stopwatch.h"

namespace offload {
namespace {

using Channel = asio::local::stream_protocol::socket;

constexpr int kMaxHelpers = 4;
constexpr int kBuildsPerHelper = 200;  // a compiler's memory only grows
constexpr int kBuildLimitMs = 600'000;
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

DeviceError build_failure(const std::string& detail) {
  return DeviceError({sqlstate::kSystemError, "could not build the kernel for a scan", detail});
}

struct Helper {
  explicit Helper(bool should_yield) : yields(should_yield) {
    Channel other(events);
    asio::local::connect_pair(channel, other);
    // This is the server's own executable, even if an upgrade has replaced the file.
    process.emplace("/proc/self/exe", std::vector<std::string>{kBuilderName},
                    Descriptor(other.release()));
    write_text(channel, yields ? kYield : "");
  }

  // Returns false if it yields, and is starved first.
  bool wait_for_answer() {
    for (int waited = 0; waited < kBuildLimitMs; waited += kStarvedMs) {
      const int64_t before = process->cpu_milliseconds();
      pollfd answer{channel.native_handle(), POLLIN, 0};
      if (poll(&answer, 1, kStarvedMs) != 0) return true;
      if (yields && process->cpu_milliseconds() - before < kStarvedMs / 4) return false;
    }
    throw build_failure("The compiler took too long.");
  }

  bool yields;
  asio::io_context events;
  Channel channel{events};
  std::optional<ChildProcess> process;
  int builds = 0;
  Stopwatch unused;
};

std::mutex helpers_mutex;
std::condition_variable helper_freed;
std::vector<std::unique_ptr<Helper>> idle_helpers;
int busy_helpers = 0;

class HelperLease {
 public:
  HelperLease() {
    std::unique_lock lock(helpers_mutex);
    helper_freed.wait(lock, [] { return busy_helpers < kMaxHelpers; });
    std::erase_if(idle_helpers, [](const auto& one) { return one->process->reap().has_value(); });
    if (idle_helpers.empty()) idle_helpers.push_back(std::make_unique<Helper>(true));
    helper = std::move(idle_helpers.back());
    idle_helpers.pop_back();
    ++busy_helpers;
  }
  HelperLease(const HelperLease&) = delete;
  HelperLease& operator=(const HelperLease&) = delete;
  ~HelperLease() {
    const std::lock_guard lock(helpers_mutex);
    helper->unused = {};
    if (is_sound && ++helper->builds < kBuildsPerHelper) idle_helpers.push_back(std::move(helper));
    --busy_helpers;
    helper_freed.notify_one();
  }

  std::unique_ptr<Helper> helper;
  bool is_sound = false;
};

cl::Device find_pocl_device(const std::string& name) {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    if (platform.getInfo<CL_PLATFORM_NAME>() == kPoclPlatform)
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (device.getInfo<CL_DEVICE_NAME>() == name) return device;
    }
  }
  throw build_failure("The compiler's process cannot find the device.");
}

}  // namespace

cl::Program compile_here(const cl::Context& context, const cl::Device& device,
                         const std::string& source, const std::string& options) {
  cl::Program program(context, source);
  try {
    program.build({device}, options.c_str());
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw build_failure(logs.empty() || logs.front().second.empty() ? describe(error) + "."
                                                                    : logs.front().second);
  }
  return program;
}

std::string binary_of(const cl::Program& program) {
  const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  return {binary.begin(), binary.end()};
}

std::string compile_in_helper(const std::string& device_name, const std::string& source,
                              const std::string& options) {
  try {
    HelperLease lease;
    const auto build = [&] {
      for (const std::string* part : {&device_name, &source, &options})
        write_text(lease.helper->channel, *part);
      return lease.helper->wait_for_answer();
    };
    if (!build()) {
      // A busy server needs its kernels most, and a process cannot take its priority back.
      lease.helper = std::make_unique<Helper>(false);
      build();
    }
    const std::string problem = read_text(lease.helper->channel);
    std::string binary = read_text(lease.helper->channel);
    lease.is_sound = lease.helper->yields;
    if (binary.empty()) throw build_failure(problem);
    return binary;
  } catch (const std::system_error& error) {
    throw build_failure(std::string("The compiler's process failed: ") + error.what() + ".");
  }
}

void stop_idle_helpers() {
  const std::lock_guard lock(helpers_mutex);
  std::erase_if(idle_helpers,
                [](const auto& helper) { return helper->unused.nanoseconds() > kHelperIdleNs; });
}

void serve_builds() {
  prctl(PR_SET_NAME, kBuilderName);
  // It ends with the server, in the middle of a build too.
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
    for (;;) {
      const std::string name = read_text(channel);
      const std::string source = read_text(channel);
      const std::string options = read_text(channel);
      std::string problem;
      std::string binary;
      try {
        const cl::Device device = find_pocl_device(name);
        binary = binary_of(compile_here(contexts.try_emplace(name, device).first->second, device,
                                        source, options));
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
