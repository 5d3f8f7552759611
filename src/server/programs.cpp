#include "server/programs.h"

#include <algorithm>

#include "columns/chunk.h"
#include "server/kernel_interface.h"
#include "server/lane.h"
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
      "#define TEXT_SLACK {}\n#define KEY_MASK {}L\n{}#line 1 \"generated\"\n{}",
      kAddressOffsetBits, kGpuTaskRows, sizeof(ChunkHeader), kMaxDictionaryEntries, kNullEntry,
      kUnsureEntry, kTextSlack, kKeyMask, kKernelLibrary, source);
}

bool is_finished(const std::shared_future<BuiltProgram>& program) {
  return program.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

std::shared_future<BuiltProgram> ProgramCache::get(const std::string& source, KernelShape shape,
                                                   GroupShape groups) {
  const std::lock_guard lock(mutex_);
  auto found = entries_.find(source);
  if (found == entries_.end()) {
    if (entries_.size() >= kMaxPrograms) forget_oldest();
    auto program =
        std::async(std::launch::async, &ProgramCache::build, this, source, shape, groups);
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
    program.build({device_}, format_text("-cl-std=CL1.2 -w {}", options).c_str());
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw DeviceError({sqlstate::kSystemError, "could not build the kernel for a scan",
                       logs.empty() ? describe(error) : logs.front().second});
  }
  return program;
}

BuiltProgram ProgramCache::build(const std::string& source, KernelShape shape, GroupShape groups) {
  BuiltProgram built{compile(source, ""), shape, 1};
  if (groups.words != 0) {
    const std::lock_guard lock(merge_mutex_);
    if (merge_() == nullptr) merge_ = compile("", "-DBUILD_MERGE_GROUPS");
    built.merge = merge_;
  }
  Kernels kernels(built);
  if (shape == KernelShape::Gpu) {
    built.group_size = std::min(
        kGpuGroupSize, kernels.pipeline.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
    kernels.group_size = built.group_size;
  }
  Lane(context_, device_).warm_up(kernels, {groups, 1, 1, shape == KernelShape::Gpu});
  return built;
}

}  // namespace offload
