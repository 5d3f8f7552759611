#include "server/device/buffers.h"

#include <sys/mman.h>

#include <memory>

namespace offload {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

}  // namespace

// OpenCL has no call to pin memory, but drivers do it for a host pointer that is mapped.
MemoryPin::MemoryPin(cl::CommandQueue queue, std::span<std::byte> memory)
    : queue_(std::move(queue)),
      buffer_(queue_.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
              memory.size(), memory.data()),
      mapped_(queue_.enqueueMapBuffer(buffer_, CL_TRUE, CL_MAP_WRITE, 0, memory.size())) {}

MemoryPin::~MemoryPin() {
  clEnqueueUnmapMemObject(queue_(), buffer_(), mapped_, 0, nullptr, nullptr);
  clFinish(queue_());
}

// The mapping has room to start at a huge page.
HugeMapping::HugeMapping(size_t bytes)
    : start_(mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (start_ == MAP_FAILED) throw cl::Error(CL_OUT_OF_HOST_MEMORY, "mmap");
  void* first = start_;
  size_t room = bytes + kHugePageBytes;
  madvise(start_, room, MADV_HUGEPAGE);
  aligned_ = {static_cast<std::byte*>(std::align(kHugePageBytes, bytes, first, room)), bytes};
}

HugeMapping::~HugeMapping() { munmap(start_, aligned_.size() + kHugePageBytes); }

cl::Buffer make_buffer(const cl::Context& context, cl_mem_flags access, size_t bytes) {
  if (bytes < kHugePageBytes ||
      context.getInfo<CL_CONTEXT_DEVICES>().front().getInfo<CL_DEVICE_TYPE>() != CL_DEVICE_TYPE_CPU)
    return {context, access, bytes};
  auto mapping = std::make_unique<HugeMapping>(bytes);
  cl::Buffer buffer(context, access | CL_MEM_USE_HOST_PTR, bytes, mapping->bytes().data());
  buffer.setDestructorCallback([](cl_mem, void* owned) { delete static_cast<HugeMapping*>(owned); },
                               mapping.release());
  return buffer;
}

}  // namespace offload
