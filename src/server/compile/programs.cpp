#include "server/compile/programs.h"

#include <algorithm>

#include "server/exec/kernel_interface.h"

#include "codegen/interpreter_source.h"
#include "codegen/kernel.h"

namespace offload {
namespace {

constexpr size_t kMaxPrograms = 512;
// The cause of a failure may pass, as when a helper was killed.
constexpr uint64_t kRetryNs = 10'000'000'000;
constexpr const char* kLibraryKernels =
    "clear_tables fold_replicas list_groups merge_equal_groups list_holes fill_holes "
    "survey_keys index_rows look_up_keys gather_rows "
    "list_sort_entries merge_sorted_runs list_sorted_rows count_borders list_borders "
    "gather_frame_words total_blocks fill_windows";

bool becomes_ready(const auto& future, std::chrono::milliseconds time = {}) {
  return future.wait_for(time) == std::future_status::ready;
}

bool holds_error(const auto& future) {
  try {
    if (future.valid() && becomes_ready(future)) future.get();
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

// `finish` makes the result from the program. If the job is dropped, the future holds an error.
template <typename Result>
std::pair<std::shared_ptr<BuildQueue::Job>, std::shared_future<Result>> make_build_job(
    const Compiler& compiler, ProgramSource source, std::function<Result(LoadedProgram)> finish) {
  struct State {
    ProgramSource source;
    std::function<Result(LoadedProgram)> finish;
    std::promise<Result> promise;

    bool take_step(const std::function<std::optional<LoadedProgram>()>& step) {
      try {
        std::optional<LoadedProgram> loaded = step();
        if (!loaded) return false;
        promise.set_value(finish(std::move(*loaded)));
      } catch (const std::exception&) {
        promise.set_exception(std::current_exception());
      }
      return true;
    }
  };
  const auto state = std::make_shared<State>(State{std::move(source), std::move(finish)});
  BuildQueue::Steps steps{
      [state, &compiler] { return state->take_step([&] { return compiler.load(state->source); }); },
      [state, &compiler](const std::stop_token& stop) {
        state->take_step([&] { return compiler.compile(state->source, stop); });
      }};
  return {std::make_shared<BuildQueue::Job>(std::move(steps)), state->promise.get_future()};
}

std::string options_for(const cl::Device& device, KernelShape shape, size_t sink_words = 0) {
  if (shape != KernelShape::Gpu) return "";
  if (device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU)
    return "-DGPU_SHAPE -DGPU_SHAPE_ON_CPU";
  // NVIDIA's compiler takes so many registers that too few work-items run to hide the memory's
  // delay. A sink's row that spills from them is slower still.
  constexpr size_t kLeastRegisters = 64;
  constexpr size_t kMostRegisters = 255;
  const bool is_nvidia =
      device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_compiler_options") != std::string::npos;
  if (!is_nvidia) return "-DGPU_SHAPE";
  return format_text("-DGPU_SHAPE -cl-nv-maxrregcount={}",
                     std::clamp(2 * sink_words, kLeastRegisters, kMostRegisters));
}

}  // namespace

bool FutureProgram::wait_for(std::chrono::milliseconds time) const {
  return becomes_ready(program_, time) && (!library_.valid() || becomes_ready(library_, time));
}

bool FutureProgram::is_dropped() const {
  return valid() && job_->is_dropped() && (!becomes_ready(program_) || holds_error(program_));
}

bool FutureProgram::has_failed() const { return holds_error(program_) || holds_error(library_); }

const BuiltProgram& FutureProgram::get() const {
  if (library_.valid()) library_.get();
  return program_.get();
}

bool ProgramCache::Entry::must_be_built_again() const {
  return program.is_dropped() || (age.nanoseconds() > kRetryNs && program.has_failed());
}

std::pair<FutureProgram, BuildQueue::Claim> ProgramCache::get(const std::string& key,
                                                              const Pipeline& pipeline,
                                                              KernelShape shape,
                                                              BuildQueue::Role role,
                                                              BuildQueue::Need need) {
  const std::lock_guard lock(mutex_);
  BuildQueue::Claim claim;
  auto found = entries_.find(key);
  if (found != entries_.end()) {
    // The claim comes first, or the build could be dropped just after it was seen to go on.
    claim = queue_.claim(found->second.program.job(), role, need);
    if (found->second.must_be_built_again()) entries_.erase(std::exchange(found, entries_.end()));
  }
  if (found == entries_.end()) {
    make_room();
    const ProgramSource source{generate_kernel(pipeline, shape), "",
                               options_for(device_, shape, pipeline.sink_words().size())};
    found =
        entries_.emplace(key, Entry{prepare_build(source, "pipeline", shape, pipeline.has_sink())})
            .first;
    claim = queue_.claim(found->second.program.job(), role, need);
  }
  found->second.last_use = ++clock_;
  return {found->second.program, std::move(claim)};
}

FutureProgram ProgramCache::find_built(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end() || !found->second.program.has_succeeded()) return {};
  found->second.last_use = ++clock_;
  return found->second.program;
}

std::vector<std::string> ProgramCache::built_keys(size_t most) {
  const std::lock_guard lock(mutex_);
  std::map<uint64_t, const std::string*, std::greater<>> by_use;
  for (const auto& [key, entry] : entries_) {
    if (entry.program.has_succeeded()) by_use[entry.last_use] = &key;
  }
  std::vector<std::string> keys;
  for (auto entry = by_use.begin(); entry != by_use.end() && keys.size() < most; ++entry)
    keys.push_back(*entry->second);
  return keys;
}

FutureProgram ProgramCache::interpreter(KernelShape shape) {
  static const std::string source = generate_interpreter();
  const std::lock_guard lock(mutex_);
  auto& [entry, claim] = interpreters_[shape];
  if (entry.program.valid() && !entry.must_be_built_again()) return entry.program;
  const char* kernel = interpreter_kernel(shape);
  entry = {prepare_build({source, kernel, options_for(device_, shape) + " -DINTERPRETER"}, kernel,
                         shape, true)};
  claim = queue_.claim(entry.program.job(), BuildQueue::kServer, BuildQueue::Need::Now);
  return entry.program;
}

void ProgramCache::make_room() {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.program.is_dropped(); });
  // Builds under way stay, so that none is queued twice. The queue bounds their number.
  const auto rank = [](const auto& entry) {
    return std::pair(!entry.second.program.job()->is_over(), entry.second.last_use);
  };
  while (entries_.size() >= kMaxPrograms) {
    const auto oldest = std::ranges::min_element(entries_, {}, rank);
    if (rank(*oldest).first) return;
    entries_.erase(oldest);
  }
}

size_t ProgramCache::gpu_group_size(const cl::Kernel& kernel) const {
  return std::min(kGpuGroupSize, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
}

FutureProgram ProgramCache::prepare_build(ProgramSource source, const char* kernel,
                                          KernelShape shape, bool needs_library) {
  const auto finish = [this, kernel, shape](const LoadedProgram& loaded) {
    const auto kernels = std::make_shared<KernelPool>(loaded.program, kernel);
    const size_t group_size = shape == KernelShape::Gpu ? gpu_group_size(kernels->take()) : 1;
    return BuiltProgram{kernels, shape, group_size, loaded.id};
  };
  auto [job, program] = make_build_job<BuiltProgram>(compiler_, std::move(source), finish);
  return {std::move(job), std::move(program),
          needs_library ? future_library() : std::shared_future<Library>()};
}

ProgramCache::LibraryBuild ProgramCache::start_library_build(ProgramSource source) {
  const auto finish = [this](const LoadedProgram& loaded) {
    Library built{loaded.program, loaded.id};
    if (device_.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU) return built;
    std::vector<cl::Kernel> kernels;
    built.program.createKernels(&kernels);
    built.group_size = kGpuGroupSize;
    for (const cl::Kernel& kernel : kernels)
      built.group_size = std::min(built.group_size, gpu_group_size(kernel));
    return built;
  };
  auto [job, library] = make_build_job<Library>(compiler_, std::move(source), finish);
  return {std::move(library), queue_.claim(job, BuildQueue::kServer, BuildQueue::Need::Now)};
}

const std::shared_future<Library>& ProgramCache::future_library() {
  if (!library_build_.library.valid() || holds_error(library_build_.library))
    library_build_ = start_library_build({.names = kLibraryKernels});
  return library_build_.library;
}

// A build that has succeeded is never replaced, so the result outlasts this copy of its future.
const Library& ProgramCache::library() {
  std::unique_lock lock(mutex_);
  const std::shared_future<Library> library = future_library();
  lock.unlock();
  return library.get();
}

Library ProgramCache::build_library(const std::string& source) {
  return start_library_build({source}).library.get();
}

Grid Library::grid_for(size_t count) const {
  constexpr size_t kMaxWorkGroups = 1024;
  const size_t share = group_size == 1 ? kCpuTaskRows : group_size;
  return {std::clamp<size_t>(count / share, 1, kMaxWorkGroups), group_size};
}

}  // namespace offload
