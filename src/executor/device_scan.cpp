#include "executor/device_scan.h"

#include "client/server.h"
#include "codegen/kernel.h"
#include "postgres/memory.h"
#include "support/stopwatch.h"

namespace offload {

DeviceScan::DeviceScan(const ScanContext& scan, const PlannedDevice& device,
                       std::unique_ptr<Connection> connection)
    : scan_(scan),
      connection_(std::move(connection)),
      request_{device.id, shape_for(device),
               generate_kernel(scan.lowered.pipeline, shape_for(device)),
               scan.plan.device_is_forced},
      memory_(pg::make_scratch_context()),
      jobs_(*connection_, scan.arguments.block()) {}

bool DeviceScan::is_ready() {
  if (is_ready_) return true;
  const Stopwatch waited;
  is_ready_ = connection_->ask<ProgramState>(request_).ready;
  scan_.counters[Counter::BuildNs] += waited.nanoseconds();
  return is_ready_;
}

void DeviceScan::add_segment(SegmentNumber segment) {
  stream(segment_blocks(segment, scan_.heap.blocks));
  jobs_.end_segment();
}

void DeviceScan::stream(std::span<const BlockNumber> blocks) {
  if (!extractor_) {
    const pg::MemoryScope scope(memory_);
    extractor_.emplace(RelationGetDescr(scan_.heap.relation), scan_.lowered.columns);
  }
  while (!blocks.empty()) {
    const Stopwatch extraction;
    size_t pages = 0;
    for (PageReader reader(scan_.heap, blocks); pages < blocks.size() && !extractor_->is_full();
         ++pages) {
      extractor_->add_page(*reader.next());
    }
    blocks = blocks.subspan(pages);
    scan_.counters[Counter::ExtractNs] += extraction.nanoseconds();
    ++scan_.counters[Counter::Batches];
    jobs_.add(*extractor_);
  }
}

void DeviceScan::close() {
  extractor_.reset();
  MemoryContextDelete(memory_);
  jobs_.settle();
  connection_->send(CloseScan{});
  recycle(std::move(connection_));
}

}  // namespace offload
