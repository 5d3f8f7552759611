#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "server/opencl.h"
#include "support/kernel_shape.h"

namespace offload {

// A kernel object is not safe to share between threads, so each scan makes its own.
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
  std::shared_future<BuiltProgram> get(const std::string& source, KernelShape shape);

 private:
  struct Entry {
    std::shared_future<BuiltProgram> program;
    uint64_t last_use;
  };

  [[nodiscard]] BuiltProgram build(const std::string& source, KernelShape shape) const;
  void forget_oldest();

  cl::Context context_;
  cl::Device device_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace offload
