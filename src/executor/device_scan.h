#pragma once

#include <memory>
#include <optional>

#include "client/connection.h"
#include "executor/job_pipe.h"
#include "executor/scan_context.h"
#include "heap/extractor.h"
#include "heap/segments.h"

namespace offload {

// A scan that is open on the compute server. Any call may throw DeviceError, after which it is
// only to be destroyed.
class DeviceScan {
 public:
  DeviceScan(const ScanContext& scan, const PlannedDevice& device,
             std::unique_ptr<Connection> connection);

  // Whether the kernel is built. With a forced device it waits until it is.
  bool is_ready();

  void add_segment(SegmentNumber segment);
  JobPipe& jobs() { return jobs_; }

  // Hands the connection back for another scan to use.
  void close();

 private:
  void stream(std::span<const BlockNumber> blocks);

  const ScanContext& scan_;
  std::unique_ptr<Connection> connection_;
  OpenScan request_;
  bool is_ready_ = false;
  MemoryContext memory_;
  std::optional<Extractor> extractor_;
  JobPipe jobs_;
};

}  // namespace offload
