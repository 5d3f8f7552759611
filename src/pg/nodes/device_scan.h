#pragma once

#include <memory>
#include <optional>

#include "pg/client/connection.h"
#include "pg/nodes/job_pipe.h"
#include "pg/nodes/resident_window.h"
#include "pg/nodes/scan_context.h"
#include "pg/sources/extractor.h"
#include "pg/sources/segments.h"

namespace offload {

// A scan that is open on the compute server: puts each page of a segment into a job, as part of a
// resident piece or from the heap. Any call may throw DeviceError, after which it is only to be
// destroyed.
class DeviceScan {
 public:
  DeviceScan(const ScanContext& scan, const PlannedDevice& device,
             std::unique_ptr<Connection> connection, int setbacks = 0);

  // Whether the kernel is built. With a forced device it waits until it is. After a second no,
  // calls only look whether the server has since said yes.
  bool is_ready();

  // Segments come in ascending order.
  void add_segment(SegmentNumber segment);
  // The segments that follow are another table's, whose scan has the same kernel and arguments.
  void go_on_with(const ScanContext& scan);
  JobPipe& jobs() { return jobs_; }

  // Hands the connection back for another scan to use.
  void close();
  // Not in the destructor: on an abort, the memory is gone before that runs.
  void free_memory();

 private:
  bool consumers_are_ready();
  void open_window(SegmentNumber first);
  void use_stretch(const Stretch& stretch, SegmentNumber segment);
  // Those that the stretch, if any, does not have.
  void add_pages(SegmentNumber segment, const Stretch* used);
  // These two return the pages that they have put into a job.
  PageSet use_piece(const Offer& offer, const SegmentState& segment);
  PageSet add_missing_columns(const Offer& offer, const PageSet& pages);

  void stream(const SegmentState& segment, const PageSet& pages, BatchRole role);
  void describe_table();
  PieceContents describe(const Offer& offer);
  Extractor& extractor_for(const ColumnSet& columns);

  const ScanContext* scan_;
  uint32_t table_number_ = 0;
  std::unique_ptr<Connection> connection_;
  OpenScan request_;
  bool is_ready_ = false;
  bool has_asked_ = false;
  bool is_asking_ = false;  // the server will reply when the build ends
  bool trusts_map_ = false;
  ResidentWindow window_;
  int setbacks_;
  MemoryContext memory_;
  std::optional<Extractor> extractor_;
  ColumnSet extracted_columns_;
  JobPipe jobs_;
};

std::string kernel_for(const LoweredScan& lowered, const ArgumentBlock& arguments,
                       KernelShape shape);

// Starts building a scan's kernel, and returns whether it is built. No scan may be open.
bool request_build(Connection& connection, const OpenScan& scan);

}  // namespace offload
