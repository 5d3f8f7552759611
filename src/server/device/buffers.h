#pragma once

#include <span>

#include "server/device/opencl.h"

namespace offload {

// On a CPU a buffer lies in huge pages if it is large, which makes reads at random places much
// faster.
cl::Buffer make_buffer(const cl::Context& context, cl_mem_flags access, size_t bytes);

// Host memory that a device reaches several times faster, for as long as this object lives.
class MemoryPin {
 public:
  MemoryPin(cl::CommandQueue queue, std::span<std::byte> memory);
  MemoryPin(const MemoryPin&) = delete;
  MemoryPin& operator=(const MemoryPin&) = delete;
  ~MemoryPin();

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  void* mapped_;
};

// Zeroed host memory, in huge pages if the system has them.
class HugeMapping {
 public:
  explicit HugeMapping(size_t bytes);
  HugeMapping(const HugeMapping&) = delete;
  HugeMapping& operator=(const HugeMapping&) = delete;
  ~HugeMapping();

  [[nodiscard]] std::span<std::byte> bytes() const { return aligned_; }

 private:
  void* start_;
  std::span<std::byte> aligned_;
};

}  // namespace offload
