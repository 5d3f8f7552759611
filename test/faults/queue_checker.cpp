// Notes in $OFFLOAD_FAULTS/shared_writes each time that one command queue writes a buffer which
// another is using. OpenCL leaves that undefined, and the drivers at hand never show it.
#include "faults.h"

#include <map>
#include <mutex>

namespace {

std::mutex mutex;
std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;
// For each queue, the buffers of its unfinished commands, and whether those write them.
std::map<cl_command_queue, std::map<cl_mem, bool>> in_use;

bool is_checking() {
  static const bool is_on = is_set("shared_writes");
  return is_on;
}

void use(cl_command_queue queue, cl_mem buffer, bool writes) {
  if (!is_checking()) return;
  const std::lock_guard lock(mutex);
  for (const auto& [other, buffers] : in_use) {
    const auto found = buffers.find(buffer);
    if (other != queue && found != buffers.end() && (writes || found->second))
      count_in("shared_writes");
  }
  in_use[queue][buffer] |= writes;
}

cl_int after_finishing(cl_command_queue queue, cl_int status) {
  const std::lock_guard lock(mutex);
  in_use.erase(queue);
  return status;
}

}  // namespace

// A kernel's own writes cannot be told from its reads, so all count as reads.
void note_launch(cl_command_queue queue, cl_kernel kernel) {
  std::unique_lock lock(mutex);
  const std::map<cl_uint, cl_mem> buffers = arguments[kernel];
  lock.unlock();
  for (const auto& [position, buffer] : buffers) use(queue, buffer, false);
}

// NOLINTBEGIN(bugprone-exception-escape)
extern "C" {

// A number as wide as a handle is noted too, and matches no buffer that is written.
cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, size_t size, const void* value) {
  if (is_checking() && size == sizeof(void*) && value != nullptr) {
    const std::lock_guard lock(mutex);
    arguments[kernel][position] = *static_cast<const cl_mem*>(value);
  }
  return REAL(clSetKernelArg)(kernel, position, size, value);
}

cl_int clReleaseKernel(cl_kernel kernel) {
  cl_uint references = 0;
  REAL(clGetKernelInfo)(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof references, &references, nullptr);
  if (const std::lock_guard lock(mutex); references == 1) arguments.erase(kernel);
  return REAL(clReleaseKernel)(kernel);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, cl_uint wait_count,
                           const cl_event* waits, cl_event* event) {
  use(queue, from, false);
  use(queue, to, true);
  return REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, bytes, wait_count,
                                   waits, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t bytes, const void* source, cl_uint wait_count,
                            const cl_event* waits, cl_event* event) {
  use(queue, buffer, true);
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, bytes, source, wait_count, waits,
                                    event);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, cl_uint wait_count,
                           const cl_event* waits, cl_event* event) {
  use(queue, buffer, true);
  return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_bytes, offset, bytes, wait_count,
                                   waits, event);
}

// The product's reads all block, and so finish the commands before them.
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, void* target, cl_uint wait_count, const cl_event* waits,
                           cl_event* event) {
  use(queue, buffer, false);
  return after_finishing(queue, REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, bytes,
                                                          target, wait_count, waits, event));
}

cl_int clFinish(cl_command_queue queue) { return after_finishing(queue, REAL(clFinish)(queue)); }
}
// NOLINTEND(bugprone-exception-escape)
