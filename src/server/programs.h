#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "server/opencl.h"
#include "support/group_shape.h"
#include "support/kernel_shape.h"

namespace offload {

struct BuiltProgram {
  cl::Program program;
  KernelShape shape;
  size_t group_size;
  cl::Program merge;  // merge_groups, if the kernel aggregates
};

// A kernel object is not safe to share between threads, so each scan makes its own.
struct Kernels {
  explicit Kernels(const BuiltProgram& built)
      : pipeline(built.program, "pipeline"), group_size(built.group_size) {
    if (built.merge() != nullptr) merge = cl::Kernel(built.merge, "merge_groups");
  }

  cl::Kernel pipeline;
  cl::Kernel merge;
  size_t group_size;
};

// One device's programs, by their source. A failed build is kept too, as its DeviceError.
class ProgramCache {
 public:
  ProgramCache(cl::Context context, cl::Device device)
      : context_(std::move(context)), device_(std::move(device)) {}

  // Starts the build on a thread of its own if the source is new.
  std::shared_future<BuiltProgram> get(const std::string& source, KernelShape shape,
                                       GroupShape groups);

 private:
  struct Entry {
    std::shared_future<BuiltProgram> program;
    uint64_t last_use;
  };

  BuiltProgram build(const std::string& source, KernelShape shape, GroupShape groups);
  [[nodiscard]] cl::Program compile(const std::string& source, const char* options) const;
  void forget_oldest();

  cl::Context context_;
  cl::Device device_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
  std::mutex merge_mutex_;
  cl::Program merge_;
};

}  // namespace offload
