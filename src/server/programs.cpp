#include "server/programs.h"

#include <xxhash.h>

#include <algorithm>

#include "server/journal.h"
#include "server/kernel_interface.h"

namespace offload {
namespace {

constexpr size_t kMaxPrograms = 512;
constexpr size_t kMaxFingerprints = 8192;
constexpr long kMaxBuildsUnderWay = 32;
// The cause of a failure may pass, as when a helper was killed.
constexpr uint64_t kRetryNs = 10'000'000'000;
constexpr const char* kLibraryKernels =
    "clear_groups merge_groups insert_groups sample_groups select_groups survey_keys index_rows";

bool has_failed(const std::shared_future<BuiltProgram>& program) {
  try {
    if (is_finished(program)) program.get();
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

std::string options_for(const cl::Device& device, KernelShape shape) {
  if (shape != KernelShape::Gpu) return "";
  if (device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU)
    return "-DGPU_SHAPE -DGPU_SHAPE_ON_CPU";
  // NVIDIA's compiler takes so many registers that too few work-items run to hide the memory's
  // delay.
  const bool is_nvidia =
      device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_compiler_options") != std::string::npos;
  return is_nvidia ? "-DGPU_SHAPE -cl-nv-maxrregcount=64" : "-DGPU_SHAPE";
}

}  // namespace

bool is_finished(const std::shared_future<BuiltProgram>& program) {
  return program.valid() && program.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::shared_future<BuiltProgram> ProgramCache::get(const OpenScan& scan) {
  const std::lock_guard lock(mutex_);
  auto found = entries_.find(scan.source);
  if (found != entries_.end() && found->second.age.nanoseconds() > kRetryNs &&
      has_failed(found->second.program))
    entries_.erase(std::exchange(found, entries_.end()));
  if (found == entries_.end()) {
    if (!scan.wait_for_build && builds_under_way() >= kMaxBuildsUnderWay) return {};
    if (entries_.size() >= kMaxPrograms) forget_oldest();
    const bool has_sink = scan.pipeline.groups.words != 0 || scan.pipeline.rows.words != 0;
    auto program = std::async(std::launch::async, &ProgramCache::build, this, scan.source,
                              scan.shape, has_sink);
    found = entries_.emplace(scan.source, Entry{program.share(), 0}).first;
  }
  found->second.last_use = ++clock_;
  if (scan.fingerprint != 0 && !planned(scan.fingerprint).is_built)
    planned(scan.fingerprint).program = found->second.program;
  return found->second.program;
}

ProgramCache::Planned& ProgramCache::planned(uint64_t fingerprint) {
  if (planned_.size() >= kMaxFingerprints && !planned_.contains(fingerprint))
    planned_.erase(planned_.begin());
  return planned_[fingerprint];
}

ProgramState ProgramCache::look_up(uint64_t fingerprint, int64_t statement) {
  const std::lock_guard lock(mutex_);
  Planned& entry = planned(fingerprint);
  if (std::exchange(entry.last_statement, statement) != statement) ++entry.times;
  if (is_finished(entry.program)) {
    entry.is_built = !has_failed(std::exchange(entry.program, {}));
    entry.times = 0;  // or after a failed build every run would give up its index
  }
  return {entry.is_built, entry.times, !entry.is_built && builds_under_way() > 0};
}

long ProgramCache::builds_under_way() const {
  return std::ranges::count_if(
      entries_, [](const auto& entry) { return !is_finished(entry.second.program); });
}

void ProgramCache::forget_oldest() {
  const auto oldest = std::min_element(
      entries_.begin(), entries_.end(),
      [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; });
  // Dropping the last future of a running build would wait for it, under the lock.
  if (is_finished(oldest->second.program)) entries_.erase(oldest);
}

size_t ProgramCache::gpu_group_size(const cl::Kernel& kernel) const {
  return std::min(kGpuGroupSize, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
}

BuiltProgram ProgramCache::build(const std::string& source, KernelShape shape, bool has_sink) {
  const uint64_t id = XXH3_64bits(source.data(), source.size()) | 1;
  if (journal::is_set_aside(id)) {
    throw DeviceError({sqlstate::kSystemError, "the kernel for a scan has been set aside",
                       "It was running at several crashes of the compute server."});
  }
  std::future<void> rest;
  if (has_sink) rest = std::async(std::launch::async, [this] { library(); });
  BuiltProgram built{compiler_.build(source, "", options_for(device_, shape)), shape, 1, id};
  if (shape == KernelShape::Gpu)
    built.group_size = gpu_group_size(cl::Kernel(built.program, "pipeline"));
  if (has_sink) rest.get();
  return built;
}

const Library& ProgramCache::library() {
  const std::lock_guard lock(library_mutex_);
  if (library_.program() == nullptr) library_ = build_library("", kLibraryKernels);
  return library_;
}

Library ProgramCache::build_library(const std::string& source, const std::string& names) const {
  Library built{compiler_.build(source, names, "")};
  if (device_.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU) return built;
  std::vector<cl::Kernel> kernels;
  built.program.createKernels(&kernels);
  built.group_size = kGpuGroupSize;
  for (const cl::Kernel& kernel : kernels)
    built.group_size = std::min(built.group_size, gpu_group_size(kernel));
  return built;
}

Grid Library::grid_for(size_t count) const {
  constexpr size_t kMaxWorkGroups = 1024;
  const size_t share = group_size == 1 ? kCpuTaskRows : group_size;
  return {std::clamp<size_t>(count / share, 1, kMaxWorkGroups), group_size};
}

}  // namespace offload
