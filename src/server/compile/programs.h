#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "common/kernel_shape.h"
#include "common/stopwatch.h"
#include "ir/row_layout.h"
#include "server/compile/build_queue.h"
#include "server/compile/compiler.h"
#include "server/device/command_queue.h"

namespace offload {

// The kernels that are the same for every query.
struct Library {
  cl::Program program;
  uint64_t id = 0;
  size_t group_size = 1;

  // For a kernel that takes these many things in shares.
  [[nodiscard]] Grid grid_for(size_t count) const;
};

// What a kernel's last runs have shown. It only sizes launches and memory.
class KernelHistory {
 public:
  std::atomic<uint64_t> task_ns = 0;  // or 0 if it has not run

  // Queries that share a kernel are told apart by the rows that the planner expects of it.
  [[nodiscard]] std::optional<uint64_t> rows_after(uint64_t expected) const {
    const Seen seen = seen_[expected % seen_.size()];
    return seen.expected == static_cast<uint32_t>(expected) && seen.rows != 0
               ? std::optional(seen.rows)
               : std::nullopt;
  }
  void note_rows(uint64_t expected, uint32_t rows) {
    seen_[expected % seen_.size()] = {static_cast<uint32_t>(expected), rows};
  }

 private:
  struct alignas(uint64_t) Seen {
    uint32_t expected;
    uint32_t rows;
  };
  std::array<std::atomic<Seen>, 13> seen_{};
};

struct BuiltProgram {
  cl::Program program;
  KernelShape shape;
  size_t group_size;
  uint64_t id;  // the same after a restart, and never 0
  std::shared_ptr<KernelHistory> history = std::make_shared<KernelHistory>();
};

// A scan's program, which may still be building. One with a sink needs the library as well.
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

  // Queues the build if the pipeline is new. A build that is waited for lasts only as long as the
  // claim. Any other may be dropped for lack of room.
  std::pair<FutureProgram, BuildQueue::Claim> get(const Pipeline& pipeline, KernelShape shape,
                                                  const BuildRequest& request);

  // Waits for its build if need be. It is ready once any program with a sink is.
  const Library& library();
  // Waits for the build of other kernels of the server's own.
  Library build_library(const std::string& source);

  [[nodiscard]] size_t gpu_group_size(const cl::Kernel& kernel) const;

 private:
  struct Entry {
    FutureProgram program;
    uint64_t last_use;
    Stopwatch age;
  };
  struct LibraryBuild {
    std::shared_future<Library> library;
    BuildQueue::Claim claim;
  };

  FutureProgram prepare_build(const Pipeline& pipeline, KernelShape shape);
  LibraryBuild start_library_build(ProgramSource source);
  const std::shared_future<Library>& future_library();
  void make_room();

  const Compiler& compiler_;
  cl::Device device_;
  BuildQueue& queue_;

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
  LibraryBuild library_build_;
};

}  // namespace offload
