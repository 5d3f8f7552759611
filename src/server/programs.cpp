#include "server/programs.h"

#include <algorithm>

#include "columns/chunk.h"
#include "server/kernel_interface.h"
#include "server/launch.h"
#include "support/error.h"
#include "support/format.h"

namespace offload {

extern const char* const kKernelLibrary;

namespace {

constexpr size_t kMaxPrograms = 512;

std::string with_library(const std::string& source) {
  return format_text(
      "#define ADDRESS_OFFSET_BITS {}\n#define GPU_TASK_ROWS {}\n#define CHUNK_HEADER_BYTES {}\n"
      "#define MAX_DICTIONARY_ENTRIES {}\n#define NULL_ENTRY {}U\n#define UNSURE_ENTRY {}U\n"
      "#define TEXT_SLACK {}\n#define KEY_MASK {}L\n#define MAX_JOINS {}\n"
      "#define NULL_CELL ({}L)\n#define UNSURE_CELL ({}L)\n{}#line 1 \"generated\"\n{}",
      kAddressOffsetBits, kGpuTaskRows, sizeof(ChunkHeader), kMaxDictionaryEntries, kNullEntry,
      kUnsureEntry, kTextSlack, kKeyMask, kMaxJoins, kNullCell, kUnsureCell, kKernelLibrary,
      source);
}

// A CPU driver finishes compiling at a kernel's first launch. This gets that over with.
void warm_up(Lane lane, const BuiltProgram& built, const PipelineShape& pipeline,
             const cl::Buffer& zeros) {
  constexpr size_t kMoreThanAnyKernelReads = 1 << 16;
  alignas(4096) ChunkHeader empty_chunk{};
  const Task no_rows{};
  const std::vector<uint64_t> addresses(kMoreThanAnyKernelReads);
  const std::vector<int64_t> arguments(kMoreThanAnyKernelReads);
  cl::Kernel kernel(built.program, "pipeline");
  lane.stream(std::as_writable_bytes(std::span(&empty_chunk, 1)));
  enqueue_launch(lane, kernel, built.shape, built.group_size,
                 {{&no_rows, 1},
                  addresses,
                  arguments,
                  {},
                  std::vector(3 * pipeline.joins, zeros),
                  {zeros, 1, 1}});
  lane.finish();
}

bool is_finished(const std::shared_future<BuiltProgram>& program) {
  return program.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

std::shared_future<BuiltProgram> ProgramCache::get(const std::string& source, KernelShape shape,
                                                   const PipelineShape& pipeline) {
  const std::lock_guard lock(mutex_);
  auto found = entries_.find(source);
  if (found == entries_.end()) {
    if (entries_.size() >= kMaxPrograms) forget_oldest();
    auto program =
        std::async(std::launch::async, &ProgramCache::build, this, source, shape, pipeline);
    found = entries_.emplace(source, Entry{program.share(), 0}).first;
  }
  found->second.last_use = ++clock_;
  return found->second.program;
}

void ProgramCache::forget_oldest() {
  const auto oldest = std::min_element(
      entries_.begin(), entries_.end(),
      [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; });
  // Dropping the last future of a running build would wait for it, under the lock.
  if (is_finished(oldest->second.program)) entries_.erase(oldest);
}

cl::Program ProgramCache::compile(const std::string& source, const char* options) const {
  cl::Program program(context_, with_library(source));
  try {
    const bool detects_races = device_.getInfo<CL_DEVICE_NAME>().starts_with("Oclgrind");
    program.build({device_}, format_text("-cl-std=CL1.2 -w {} {}", options,
                                         detects_races ? "-DONLY_ATOMIC_ACCESS" : "")
                                 .c_str());
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw DeviceError({sqlstate::kSystemError, "could not build the kernel for a scan",
                       logs.empty() ? describe(error) : logs.front().second});
  }
  return program;
}

size_t ProgramCache::gpu_group_size(const cl::Kernel& kernel) const {
  return std::min(kGpuGroupSize, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
}

BuiltProgram ProgramCache::build(const std::string& source, KernelShape shape,
                                 const PipelineShape& pipeline) {
  const bool is_cpu = device_.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU;
  BuiltProgram built{
      compile(source, is_cpu && shape == KernelShape::Gpu ? "-DGPU_SHAPE_ON_CPU" : ""), shape, 1};
  if (shape == KernelShape::Gpu)
    built.group_size = gpu_group_size(cl::Kernel(built.program, "pipeline"));
  if (pipeline.groups.words != 0 || pipeline.rows.words != 0) library();
  std::array<uint64_t, 256> zeros{};
  warm_up(Lane(context_, device_), built, pipeline,
          cl::Buffer(context_, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros.data()));
  return built;
}

const Library& ProgramCache::library() {
  const std::lock_guard lock(library_mutex_);
  if (library_.program() != nullptr) return library_;
  Library built{compile("", "-DBUILD_LIBRARY_KERNELS")};
  if (device_.getInfo<CL_DEVICE_TYPE>() != CL_DEVICE_TYPE_CPU) {
    std::vector<cl::Kernel> kernels;
    built.program.createKernels(&kernels);
    built.group_size = kGpuGroupSize;
    for (const cl::Kernel& kernel : kernels)
      built.group_size = std::min(built.group_size, gpu_group_size(kernel));
  }
  return library_ = built;
}

Grid Library::grid_for(size_t count) const {
  constexpr size_t kMaxWorkGroups = 1024;
  const size_t share = group_size == 1 ? kCpuTaskRows : group_size;
  return {std::clamp<size_t>(count / share, 1, kMaxWorkGroups), group_size};
}

}  // namespace offload
