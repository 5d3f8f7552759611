#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "server/compiler.h"
#include "server/lane.h"
#include "support/kernel_shape.h"
#include "support/pipeline_shape.h"
#include "support/stopwatch.h"

namespace offload {

// The kernels that are the same for every query.
struct Library {
  cl::Program program;
  size_t group_size = 1;

  // For a kernel that takes these many things in shares.
  [[nodiscard]] Grid grid_for(size_t count) const;
};

struct BuiltProgram {
  cl::Program program;
  KernelShape shape;
  size_t group_size;
  uint64_t id;  // the same after a restart, and never 0
  // How long a task has lately taken, or 0.
  std::shared_ptr<std::atomic<uint64_t>> task_ns = std::make_shared<std::atomic<uint64_t>>();
};

// One device's programs, by their source. A failed build is kept for a while, as its DeviceError.
class ProgramCache {
 public:
  ProgramCache(const Compiler& compiler, cl::Device device)
      : compiler_(compiler), device_(std::move(device)) {}

  // Starts the build on a thread of its own if the source is new. If too many are under way and the
  // scan will not wait, the result is not valid.
  std::shared_future<BuiltProgram> get(const OpenScan& scan);
  // For the planner; see OpenScan::fingerprint.
  ProgramState look_up(uint64_t fingerprint, int64_t statement);

  // Builds it if need be. It is ready once any program with a sink is.
  const Library& library();
  [[nodiscard]] Library build_library(const std::string& source, const std::string& names) const;

 private:
  struct Entry {
    std::shared_future<BuiltProgram> program;
    uint64_t last_use;
    Stopwatch age;
  };
  struct Planned {
    bool is_built = false;
    std::shared_future<BuiltProgram> program;  // until then
    uint32_t times = 0;
    int64_t last_statement = 0;
  };

  BuiltProgram build(const std::string& source, KernelShape shape, bool has_sink);
  [[nodiscard]] size_t gpu_group_size(const cl::Kernel& kernel) const;
  [[nodiscard]] long builds_under_way() const;
  void forget_oldest();
  Planned& planned(uint64_t fingerprint);

  const Compiler& compiler_;
  cl::Device device_;

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::map<uint64_t, Planned> planned_;
  uint64_t clock_ = 0;
  std::mutex library_mutex_;
  Library library_;
};

bool is_finished(const std::shared_future<BuiltProgram>& program);

}  // namespace offload
