#pragma once

#include <mutex>
#include <vector>

#include "server/device/opencl.h"

namespace offload {

// The objects of one kernel. Making one takes as long as a launch, and threads cannot share one
// between setting its arguments and enqueuing it, which a driver may take its time over.
class KernelPool {
 public:
  KernelPool(cl::Program program, const char* name) : program_(std::move(program)), name_(name) {}

  cl::Kernel take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return {program_, name_};
    }
    cl::Kernel kernel = std::move(idle_.back());
    idle_.pop_back();
    return kernel;
  }

  void give_back(cl::Kernel kernel) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(kernel));
  }

 private:
  cl::Program program_;
  const char* name_;
  std::mutex mutex_;
  std::vector<cl::Kernel> idle_;
};

}  // namespace offload
