#include "server/device/command_queue.h"

#include <algorithm>
#include <bit>

#include "columns/chunk.h"

namespace offload {
namespace {

// This many entries are read along with the header, so that a selective filter needs no second
// round trip.
constexpr size_t kFirstReadEntries = 1024;
// What a driver wants of host memory that it is to read in place.
constexpr size_t kHostAlignment = 128;
constexpr size_t kLandingBytes = size_t{256} << 10;

// A CPU driver fills fastest with a wide pattern, and NVIDIA's with one of 32 bits.
using Zeros = std::array<uint64_t, kChunkAlignment / sizeof(uint64_t)>;

// A blocking read can return before its event, or an earlier one, has its times.
uint64_t total_duration(std::vector<cl::Event>& events) {
  uint64_t total = 0;
  for (const cl::Event& event : std::exchange(events, {})) {
    event.wait();
    total += event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
             event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  }
  return total;
}

}  // namespace

CommandQueue::CommandQueue(const cl::Context& context, const cl::Device& device)
    : context_(context),
      untimed_(context, device),
      queue_(untimed_),
      reads_host_memory_(device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU),
      work_group_axis_(work_group_axis(device)) {}

void CommandQueue::stream(std::span<std::byte> host) {
  if (!host.empty()) streamed_ = expose(host, stream_);
}

std::span<std::byte> CommandQueue::stage(size_t bytes) {
  std::byte* start = outgoing_.emplace_back(bytes + kHostAlignment).data();
  return {start + -reinterpret_cast<uintptr_t>(start) % kHostAlignment, bytes};
}

void CommandQueue::write(const cl::Buffer& buffer, size_t offset,
                         std::span<const std::byte> bytes) {
  queue_.enqueueWriteBuffer(buffer, CL_FALSE, offset, bytes.size(),
                            outgoing_.emplace_back(bytes.begin(), bytes.end()).data());
}

void CommandQueue::write_in_place(const cl::Buffer& buffer, size_t offset,
                                  std::span<const std::byte> bytes) {
  queue_.enqueueWriteBuffer(buffer, CL_FALSE, offset, bytes.size(), bytes.data(), nullptr,
                            event_in(transfers_));
}

void CommandQueue::clear(const Scratch& scratch, size_t bytes) {
  const auto fill = [&](auto zeros) {
    queue_.enqueueFillBuffer(use(scratch), zeros, 0, align_chunk(bytes));
  };
  reads_host_memory_ ? fill(Zeros{}) : fill(cl_uint{0});
}

void CommandQueue::copy(const cl::Buffer& from, size_t from_offset, const cl::Buffer& to,
                        size_t to_offset, size_t bytes) {
  if (bytes != 0)
    queue_.enqueueCopyBuffer(from, to, from_offset, to_offset, bytes, nullptr,
                             event_in(transfers_));
}

const cl::Buffer& CommandQueue::start_output(const OutputHeader& header, size_t entries) {
  output_entries_ = entries;
  write(reserve(output_, sizeof header + entries * sizeof(MatchEntry)), 0, bytes_of(header));
  return output_.buffer;
}

void CommandQueue::run(cl::Kernel& kernel, Grid grid) {
  const cl::NDRange group(grid.group_size, 1, 1);
  cl::NDRange items = group;
  items.get()[work_group_axis_] *= grid.work_groups;
  queue_.enqueueNDRangeKernel(kernel, cl::NullRange, items, group, nullptr, event_in(executions_));
}

OutputHeader CommandQueue::read_output(std::vector<MatchEntry>* entries) {
  struct {
    OutputHeader header;
    std::array<MatchEntry, kFirstReadEntries> entries;
  } start;
  const size_t first = entries == nullptr ? 0 : std::min(output_entries_, kFirstReadEntries);
  read(output_.buffer, 0,
       std::as_writable_bytes(std::span(&start, 1))
           .first(sizeof start.header + first * sizeof(MatchEntry)));
  if (entries == nullptr) return start.header;

  entries->assign(start.entries.begin(), start.entries.begin() + first);
  entries->resize(std::min<size_t>(output_entries_, start.header.matches));
  if (entries->size() > first)
    read(output_.buffer, sizeof start, std::as_writable_bytes(std::span(*entries).subspan(first)));
  return start.header;
}

void CommandQueue::read(const cl::Buffer& buffer, size_t offset, std::span<std::byte> target) {
  if (target.empty()) return;
  const bool lands = !reads_host_memory_ && target.size() <= kLandingBytes;
  if (lands && !landing_) landing_.emplace(untimed_, kLandingBytes);
  std::byte* const place = lands ? landing_->memory.bytes().data() : target.data();
  queue_.enqueueReadBuffer(buffer, CL_TRUE, offset, target.size(), place, nullptr,
                           event_in(transfers_));
  if (lands) std::copy_n(place, target.size(), target.begin());
  outgoing_.clear();
  in_use_.clear();
}

void CommandQueue::finish() {
  queue_.finish();
  outgoing_.clear();
  in_use_.clear();
}

void CommandQueue::start_timing() {
  if (timed_() == nullptr)
    timed_ = {context_, untimed_.getInfo<CL_QUEUE_DEVICE>(), CL_QUEUE_PROFILING_ENABLE};
  queue_ = timed_;
}

cl::Event* CommandQueue::event_in(std::vector<cl::Event>& events) {
  return queue_() == timed_() ? &events.emplace_back() : nullptr;
}

CommandQueue::Times CommandQueue::times() {
  times_.transfer_ns += total_duration(transfers_);
  times_.kernel_ns += total_duration(executions_);
  return times_;
}

// After a failure too, the device must be done with memory before that is freed.
void CommandQueue::reset() {
  clFinish(queue_());
  if (queue_() == timed_()) queue_ = untimed_;
  outgoing_.clear();
  in_use_.clear();
  transfers_.clear();
  executions_.clear();
  times_ = {};
  streamed_ = cl::Buffer();
}

const cl::Buffer& CommandQueue::reserve(OwnBuffer& own, size_t bytes) {
  if (bytes > own.capacity) {
    own = {};
    own = {cl::Buffer(context_, CL_MEM_READ_WRITE, std::bit_ceil(bytes)), std::bit_ceil(bytes)};
  }
  return own.buffer;
}

cl::Buffer CommandQueue::expose(std::span<std::byte> host, OwnBuffer& own) {
  if (reads_host_memory_)
    return {context_, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, host.size(), host.data()};
  write_in_place(reserve(own, host.size()), 0, host);
  return own.buffer;
}

}  // namespace offload
