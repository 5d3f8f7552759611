#include "server/device/buffers.h"

#include <sys/mman.h>

#include <memory>

namespace offload {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// With room to start at a huge page.
struct HugeMapping {
  explicit HugeMapping(size_t wanted)
      : bytes(wanted + kHugePageBytes),
        start(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start == MAP_FAILED) throw cl::Error(CL_OUT_OF_HOST_MEMORY, "mmap");
    madvise(start, bytes, MADV_HUGEPAGE);
  }
  HugeMapping(const HugeMapping&) = delete;
  HugeMapping& operator=(const HugeMapping&) = delete;
  ~HugeMapping() { munmap(start, bytes); }

  size_t bytes;
  void* start;
};

}  // namespace

cl::Buffer make_buffer(const cl::Context& context, cl_mem_flags access, size_t bytes) {
  if (bytes < kHugePageBytes ||
      context.getInfo<CL_CONTEXT_DEVICES>().front().getInfo<CL_DEVICE_TYPE>() != CL_DEVICE_TYPE_CPU)
    return {context, access, bytes};
  auto mapping = std::make_unique<HugeMapping>(bytes);
  void* aligned = mapping->start;
  size_t room = mapping->bytes;
  cl::Buffer buffer(context, access | CL_MEM_USE_HOST_PTR, bytes,
                    std::align(kHugePageBytes, bytes, aligned, room));
  buffer.setDestructorCallback([](cl_mem, void* owned) { delete static_cast<HugeMapping*>(owned); },
                               mapping.release());
  return buffer;
}

}  // namespace offload
