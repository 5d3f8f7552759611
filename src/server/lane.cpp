#include "server/lane.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "columns/chunk.h"

namespace offload {
namespace {

// Read along with the count, so that a selective filter needs no second round trip.
constexpr size_t kFirstReadEntries = 1024;
constexpr size_t kMaxMergeGroups = 128;

// A wide pattern fills faster on a CPU driver.
using Zeros = std::array<uint64_t, kChunkAlignment / sizeof(uint64_t)>;

// A blocking read can return before its event, or an earlier one, has its times.
uint64_t duration(const cl::Event& event) {
  event.wait();
  return event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
         event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
}

// The tasks, addresses and arguments of a launch, as one upload.
class Control {
 public:
  explicit Control(const Launch& launch) {
    append(std::span(launch.tasks));
    addresses_at = append(std::span(launch.addresses));
    arguments_at = append(launch.arguments);
  }

  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(lines_)); }

  cl_uint addresses_at;
  cl_uint arguments_at;

 private:
  struct alignas(128) Line {
    std::byte bytes[128];
  };

  template <typename Element>
  cl_uint append(std::span<const Element> elements) {
    const size_t start = lines_.size() * sizeof(Line);
    lines_.resize(lines_.size() + elements.size_bytes() / sizeof(Line) + 1);
    std::ranges::copy(std::as_bytes(elements), bytes().begin() + start);
    return start;
  }

  std::vector<Line> lines_;
};

// After a failure too, the device must be done with host memory before that is freed.
class FinishOnExit {
 public:
  explicit FinishOnExit(const cl::CommandQueue& queue) : queue_(queue) {}
  ~FinishOnExit() { clFinish(queue_()); }

 private:
  const cl::CommandQueue& queue_;
};

}  // namespace

Lane::Lane(const cl::Context& context, const cl::Device& device)
    : context_(context),
      queue_(context, device, CL_QUEUE_PROFILING_ENABLE),
      reads_host_memory_((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0) {}

void Lane::stream(std::span<std::byte> host) {
  if (!host.empty()) streamed_ = expose(host, stream_);
}

LaunchResult Lane::run(Kernels& kernels, const Launch& launch) {
  static constexpr OutputHeader kNoMatches{};
  const GroupTables& tables = launch.tables;
  const bool aggregates = tables.shape.words != 0;
  executions_.clear();
  Control control(launch);
  const FinishOnExit finish(queue_);

  size_t capacity = 0;
  for (const Task& task : launch.tasks) capacity += (task.end - task.begin + 31) / 32;
  const cl::Buffer& output = reserve(output_, (1 + capacity) * sizeof(MatchEntry));
  queue_.enqueueWriteBuffer(output, CL_FALSE, 0, sizeof kNoMatches, &kNoMatches);
  const cl::Buffer control_buffer = expose(control.bytes(), control_);

  if (aggregates)
    queue_.enqueueFillBuffer(reserve(groups_, align_chunk(tables.bytes())), Zeros{}, 0,
                             align_chunk(tables.bytes()));

  cl::Kernel& kernel = kernels.pipeline;
  cl_uint parameter = 0;
  kernel.setArg(parameter++, control_buffer);
  kernel.setArg(parameter++, control.addresses_at);
  kernel.setArg(parameter++, control.arguments_at);
  kernel.setArg(parameter++, output);
  kernel.setArg(parameter++, static_cast<cl_uint>(launch.tasks.size()));
  kernel.setArg(parameter++, aggregates ? groups_.buffer : cl::Buffer());
  kernel.setArg(parameter++, tables.slots);
  kernel.setArg(parameter++, tables.replicas);
  kernel.setArg(parameter++, streamed_);
  for (const cl::Buffer& memory : std::span(launch.memories).subspan(1))
    kernel.setArg(parameter++, memory);
  const size_t work_groups =
      aggregates && !tables.interleaved ? tables.replicas : launch.tasks.size();
  queue_.enqueueNDRangeKernel(kernel, cl::NullRange, work_groups * kernels.group_size,
                              kernels.group_size, nullptr, &executions_.emplace_back());
  if (tables.replicas > 1) enqueue_merge(kernels, tables, false);
  if (aggregates) enqueue_merge(kernels, tables, true);

  LaunchResult result;
  const OutputHeader header = read_matches(capacity, result.entries);
  result.has_overflowed = header.overflow != 0;
  result.groups.resize(std::min<size_t>(header.groups, size_t{tables.slots} * tables.replicas) *
                       tables.shape.words);
  if (!result.groups.empty()) {
    queue_.enqueueReadBuffer(collected_.buffer, CL_TRUE, 0, result.groups.size() * sizeof(uint64_t),
                             result.groups.data(), nullptr, &transfers_.emplace_back());
  }
  for (const cl::Event& execution : executions_) result.kernel_ns += duration(execution);
  return result;
}

void Lane::enqueue_merge(Kernels& kernels, const GroupTables& tables, bool collect) {
  const GroupShape& ends = tables.shape;
  cl_uint parameter = 0;
  kernels.merge.setArg(parameter++, groups_.buffer);
  kernels.merge.setArg(parameter++, tables.slots);
  kernels.merge.setArg(parameter++, tables.replicas);
  kernels.merge.setArg(parameter++, cl_uint{tables.interleaved});
  kernels.merge.setArg(parameter++, cl_uint4{{ends.keys, ends.sums, ends.maxima, ends.words}});
  kernels.merge.setArg(parameter++, output_.buffer);
  kernels.merge.setArg(parameter++, collect ? reserve(collected_, tables.bytes()) : cl::Buffer());
  const size_t slots_per_group = tables.interleaved ? kernels.group_size : kCpuTaskRows;
  const size_t work_groups = std::clamp<size_t>(
      size_t{tables.slots} * tables.replicas / slots_per_group, 1, kMaxMergeGroups);
  queue_.enqueueNDRangeKernel(kernels.merge, cl::NullRange, work_groups * kernels.group_size,
                              kernels.group_size, nullptr, &executions_.emplace_back());
}

void Lane::copy_from_stream(std::span<const Copy> copies) {
  const FinishOnExit finish(queue_);
  const size_t first = transfers_.size();
  for (const Copy& copy : copies) {
    queue_.enqueueCopyBuffer(streamed_, *copy.buffer, copy.from, copy.to, copy.bytes, nullptr,
                             &transfers_.emplace_back());
  }
  cl::Event::waitForEvents({transfers_.begin() + first, transfers_.end()});
}

uint64_t Lane::transfer_ns() const {
  uint64_t total = 0;
  for (const cl::Event& transfer : transfers_) total += duration(transfer);
  return total;
}

void Lane::reset() {
  clFinish(queue_());
  transfers_.clear();
  streamed_ = cl::Buffer();
}

void Lane::warm_up(Kernels& kernels, const GroupTables& tables) {
  constexpr size_t kMoreThanAnyKernelReads = 1 << 16;
  alignas(4096) ChunkHeader empty_chunk{};
  const std::vector<int64_t> arguments(kMoreThanAnyKernelReads);
  stream(std::as_writable_bytes(std::span(&empty_chunk, 1)));
  run(kernels, {{Task{}}, std::vector<uint64_t>(kMoreThanAnyKernelReads), arguments, {}, tables});
}

const cl::Buffer& Lane::reserve(Scratch& scratch, size_t bytes) {
  if (bytes > scratch.capacity) {
    scratch = {};
    scratch = {cl::Buffer(context_, CL_MEM_READ_WRITE, std::bit_ceil(bytes)), std::bit_ceil(bytes)};
  }
  return scratch.buffer;
}

cl::Buffer Lane::expose(std::span<std::byte> host, Scratch& scratch) {
  if (reads_host_memory_) {
    return {context_, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, host.size(), host.data()};
  }
  queue_.enqueueWriteBuffer(reserve(scratch, host.size()), CL_FALSE, 0, host.size(), host.data(),
                            nullptr, &transfers_.emplace_back());
  return scratch.buffer;
}

OutputHeader Lane::read_matches(size_t capacity, std::vector<MatchEntry>& entries) {
  const auto read_up_to = [&](size_t count) {
    const size_t start = entries.size();
    entries.resize(count);
    if (count <= start) return;
    queue_.enqueueReadBuffer(output_.buffer, CL_TRUE, start * sizeof(MatchEntry),
                             (count - start) * sizeof(MatchEntry), &entries[start], nullptr,
                             &transfers_.emplace_back());
  };
  read_up_to(1 + std::min(capacity, kFirstReadEntries));
  const auto header = std::bit_cast<OutputHeader>(entries.front());
  read_up_to(1 + std::min<size_t>(capacity, header.matches));
  entries.erase(entries.begin());
  return header;
}

}  // namespace offload
