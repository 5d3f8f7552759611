#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "server/lane.h"
#include "support/kernel_shape.h"
#include "support/pipeline_shape.h"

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
};

// One device's programs, by their source. A failed build is kept too, as its DeviceError.
class ProgramCache {
 public:
  ProgramCache(cl::Context context, cl::Device device)
      : context_(std::move(context)), device_(std::move(device)) {}

  // Starts the build on a thread of its own if the source is new.
  std::shared_future<BuiltProgram> get(const std::string& source, KernelShape shape,
                                       const PipelineShape& pipeline);

  // Builds it if need be. It is ready once any program with a sink is.
  const Library& library();

 private:
  struct Entry {
    std::shared_future<BuiltProgram> program;
    uint64_t last_use;
  };

  BuiltProgram build(const std::string& source, KernelShape shape, const PipelineShape& pipeline);
  [[nodiscard]] cl::Program compile(const std::string& source, const char* options) const;
  [[nodiscard]] size_t gpu_group_size(const cl::Kernel& kernel) const;
  void forget_oldest();

  cl::Context context_;
  cl::Device device_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
  std::mutex library_mutex_;
  Library library_;
};

}  // namespace offload
