#pragma once

#include "pg/nodes/scan_context.h"
#include "pg/nodes/table_feeder.h"

namespace offload {

// An OffloadScan that is open on the compute server, as a program of one step. Any call may throw
// DeviceError, after which the scan is only to be destroyed.
class DeviceScan {
 public:
  DeviceScan(const ScanContext& scan, const PlannedDevice& device,
             std::unique_ptr<Connection> connection);

  // Returns whether the kernel is built. With a forced device it waits until it is. After a second
  // no, calls only look whether the server has since said yes.
  bool is_ready();
  TableFeeder& feeder() { return feeder_; }
  JobPipe& jobs() { return jobs_; }
  // Hands the connection back for another scan to use.
  void close();

 private:
  void open();

  const ScanContext& scan_;
  const PlannedDevice& device_;
  std::unique_ptr<Connection> connection_;
  bool is_open_ = false;
  bool is_ready_ = false;
  bool is_asking_ = false;  // the server will reply when the build ends
  JobPipe jobs_;
  TableFeeder feeder_;
};

}  // namespace offload
