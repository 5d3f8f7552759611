#pragma once

#include <memory>
#include <optional>

#include "client/connection.h"
#include "executor/job_pipe.h"
#include "executor/resident_window.h"
#include "executor/scan_context.h"
#include "heap/extractor.h"
#include "heap/segments.h"

namespace offload {

// A scan that is open on the compute server: puts each page of a segment into a job, as part of a
// resident piece or from the heap. Any call may throw DeviceError, after which it is only to be
// destroyed.
class DeviceScan {
 public:
  DeviceScan(const ScanContext& scan, const PlannedDevice& device,
             std::unique_ptr<Connection> connection);

  // Whether the kernel is built. With a forced device it waits until it is.
  bool is_ready();

  // Segments come in ascending order.
  void add_segment(SegmentNumber segment);
  JobPipe& jobs() { return jobs_; }

  // Hands the connection back for another scan to use.
  void close();
  // Not in the destructor: on an abort, the memory is gone before that runs.
  void free_memory();

 private:
  // These two return the pages that they have put into a job.
  PageSet use_piece(const Offer& offer, const SegmentState& segment);
  PageSet add_missing_columns(const Offer& offer, const PageSet& pages);

  void stream(const SegmentState& segment, const PageSet& pages, BatchRole role);
  PieceContents describe(const Offer& offer);
  Extractor& extractor_for(const ColumnSet& columns);

  const ScanContext& scan_;
  std::unique_ptr<Connection> connection_;
  OpenScan request_;
  bool is_ready_ = false;
  bool trusts_map_ = false;
  ResidentWindow window_;
  MemoryContext memory_;
  std::optional<Extractor> extractor_;
  ColumnSet extracted_columns_;
  JobPipe jobs_;
};

}  // namespace offload
