#include "server/programs.h"

#include <fmt/format.h>
#include <algorithm>

#include "columns/chunk.h"
#include "server/kernel_interface.h"
#include "server/lane.h"
#include "support/error.h"

namespace offload {

extern const char* const kKernelLibrary;

namespace {

constexpr size_t kMaxPrograms = 512;

std::string with_library(const std::string& source) {
  return fmt::format(
      "#define ADDRESS_OFFSET_BITS {}\n#define GPU_TASK_ROWS {}\n#define CHUNK_HEADER_BYTES {}\n"
      "#define MAX_DICTIONARY_ENTRIES {}\n#define NULL_ENTRY {}U\n#define UNSURE_ENTRY {}U\n"
      "#define TEXT_SLACK {}\n{}#line 1 \"generated\"\n{}",
      kAddressOffsetBits, kGpuTaskRows, sizeof(ChunkHeader), kMaxDictionaryEntries, kNullEntry,
      kUnsureEntry, kTextSlack, kKernelLibrary, source);
}

bool is_finished(const std::shared_future<BuiltProgram>& program) {
  return program.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

std::shared_future<BuiltProgram> ProgramCache::get(const std::string& source, KernelShape shape) {
  const std::lock_guard lock(mutex_);
  auto found = entries_.find(source);
  if (found == entries_.end()) {
    if (entries_.size() >= kMaxPrograms) forget_oldest();
    auto program = std::async(std::launch::async, &ProgramCache::build, this, source, shape);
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

BuiltProgram ProgramCache::build(const std::string& source, KernelShape shape) const {
  BuiltProgram built{cl::Program(context_, with_library(source)), shape, 1};
  try {
    built.program.build({device_}, "-cl-std=CL1.2 -w");
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw DeviceError({sqlstate::kSystemError, "could not build the kernel for a scan",
                       logs.empty() ? describe(error) : logs.front().second});
  }
  cl::Kernel kernel(built.program, kKernelName);
  if (shape == KernelShape::Gpu) {
    built.group_size =
        std::min(kGpuGroupSize, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
  }
  Lane(context_, device_).warm_up(kernel, built.group_size);
  return built;
}

}  // namespace offload
