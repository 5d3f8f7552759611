#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "common/kernel_shape.h"
#include "common/stopwatch.h"
#include "ir/pipeline.h"
#include "server/compile/build_queue.h"
#include "server/compile/compiler.h"
#include "server/device/command_queue.h"
#include "server/device/kernel_pool.h"

namespace offload {

// The kernels that are the same for every query.
struct Library {
  cl::Program program;
  uint64_t id = 0;
  size_t group_size = 1;

  // Returns the grid for a kernel that takes `count` things in shares.
  [[nodiscard]] Grid grid_for(size_t count) const;
};

struct BuiltProgram {
  std::shared_ptr<KernelPool> kernels;
  KernelShape shape;
  size_t group_size;
  uint64_t id;  // the id is the same after a restart, and never 0
};

// A fused kernel or an interpreter, which may still be building. One with a sink needs the library
// as well.
class FutureProgram {
 public:
  FutureProgram() = default;
  FutureProgram(std::shared_ptr<BuildQueue::Job> job, std::shared_future<BuiltProgram> program,
                std::shared_future<Library> library)
      : job_(std::move(job)), program_(std::move(program)), library_(std::move(library)) {}

  [[nodiscard]] bool valid() const { return program_.valid(); }
  // Returns whether the build has ended, in whatever way.
  [[nodiscard]] bool wait_for(std::chrono::milliseconds time) const;
  [[nodiscard]] bool is_finished() const { return valid() && wait_for({}); }
  // The build was given up before it ended, so the program has to be asked for again.
  [[nodiscard]] bool is_dropped() const;
  [[nodiscard]] bool has_failed() const;
  [[nodiscard]] bool has_succeeded() const { return is_finished() && !has_failed(); }
  // Throws what the build threw.
  const BuiltProgram& get() const;

  [[nodiscard]] const std::shared_ptr<BuildQueue::Job>& job() const { return job_; }

 private:
  std::shared_ptr<BuildQueue::Job> job_;
  std::shared_future<BuiltProgram> program_;
  std::shared_future<Library> library_;
};

// One device's programs, by their pipeline. A failed build is kept for a while, as its DeviceError.
class ProgramCache {
 public:
  ProgramCache(const Compiler& compiler, cl::Device device, BuildQueue& queue)
      : compiler_(compiler), device_(std::move(device)), queue_(queue) {}

  // Queues the build of a fused kernel if its key is new. A build that is needed now lasts only as
  // long as the claim. Any other may be dropped for lack of room.
  std::pair<FutureProgram, BuildQueue::Claim> get(const std::string& key, const Pipeline& pipeline,
                                                  KernelShape shape, BuildQueue::Role role,
                                                  BuildQueue::Need need);
  // The result is not valid unless that fused kernel is in memory.
  FutureProgram find_built(const std::string& key);
  // The most recently used keys come first.
  std::vector<std::string> built_keys(size_t most);
  // Queues the interpreter's build if need be.
  FutureProgram interpreter(KernelShape shape);

  // Waits for the library's build if need be. The library is ready once any program with a sink is.
  const Library& library();
  // Waits for the build of other kernels of the server's own.
  Library build_library(const std::string& source);

  [[nodiscard]] size_t gpu_group_size(const cl::Kernel& kernel) const;

 private:
  struct Entry {
    FutureProgram program;
    uint64_t last_use = 0;
    Stopwatch age;

    [[nodiscard]] bool must_be_built_again() const;
  };
  struct LibraryBuild {
    std::shared_future<Library> library;
    BuildQueue::Claim claim;
  };

  FutureProgram prepare_build(ProgramSource source, const char* kernel, KernelShape shape,
                              bool needs_library);
  LibraryBuild start_library_build(ProgramSource source);
  const std::shared_future<Library>& future_library();
  void make_room();

  const Compiler& compiler_;
  cl::Device device_;
  BuildQueue& queue_;

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::map<KernelShape, std::pair<Entry, BuildQueue::Claim>> interpreters_;
  uint64_t clock_ = 0;
  LibraryBuild library_build_;
};

}  // namespace offload
