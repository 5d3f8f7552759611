#include "server/scan.h"

#include <algorithm>

#include "server/matches.h"

namespace offload {
namespace {

void require(bool condition, const char* detail) {
  if (condition) return;
  throw DeviceError(
      {sqlstate::kProtocolViolation, "invalid request to the compute server", detail});
}

// The part of the stream buffer that a job's chunks lie in.
std::pair<size_t, size_t> streamed_extent(const RunJob& job) {
  size_t begin = kStreamBufferBytes;
  size_t end = 0;
  for (const Batch& batch : job.batches) {
    for (const StreamedChunk& chunk : batch.chunks) {
      begin = std::min<size_t>(begin, chunk.offset);
      end = std::max(end, size_t{chunk.offset} + chunk.summary.bytes);
    }
  }
  require(end <= kStreamBufferBytes, "A chunk lies outside the stream buffer.");
  return {std::min(begin, end), end};
}

}  // namespace

Scan::Scan(Device& device, const OpenScan& request)
    : device_(device), program_(device.programs().get(request.source, request.shape)) {}

Scan::~Scan() {
  if (buffer_) device_.stream_buffers().give_back(std::move(buffer_));
}

bool Scan::is_ready(bool wait) {
  if (kernel_() != nullptr) return true;
  if (!wait && program_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  kernel_ = cl::Kernel(program_.get().program, kKernelName);
  return true;
}

const StreamBuffer& Scan::lease_buffer(uint64_t last_id) {
  if (!buffer_) buffer_ = device_.stream_buffers().take(last_id);
  return *buffer_;
}

JobResult Scan::run(const RunJob& job) {
  require(is_ready(false), "The kernel is not built.");
  const BuiltProgram& program = program_.get();
  const auto [begin, end] = streamed_extent(job);
  require(begin == end || buffer_, "The scan has no stream buffer.");

  JobResult result;
  Launch launch{.arguments = job.arguments};
  if (begin != end) launch.stream = buffer_->bytes().subspan(begin, end - begin);
  std::vector<const PageLayout*> layouts;
  for (const Batch& batch : job.batches) {
    require(batch.layout.is_consistent(), "A batch's pages do not add up.");
    const uint32_t rows = batch.layout.rows();
    for (uint32_t row = 0; row < rows; row += task_rows(program.shape)) {
      launch.tasks.push_back({static_cast<uint32_t>(layouts.size()), row,
                              std::min(rows, row + task_rows(program.shape)),
                              static_cast<uint32_t>(launch.addresses.size())});
    }
    for (const StreamedChunk& chunk : batch.chunks) {
      launch.addresses.push_back(chunk_address(0, chunk.offset - begin));
    }
    layouts.push_back(&batch.layout);
    result.rows += rows;
  }
  if (launch.tasks.empty()) return result;

  LaunchResult launched = device_.lease_lane()->run(kernel_, program.group_size, launch);
  result.matches = locate_matches(std::move(launched.entries), layouts);
  result.transfer_ns = launched.transfer_ns;
  result.kernel_ns = launched.kernel_ns;
  return result;
}

}  // namespace offload
