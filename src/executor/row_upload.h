// Adds rows that PostgreSQL's executor returns to a join's table.
#pragma once

#include "executor/argument_values.h"
#include "executor/job_pipe.h"
#include "executor/scan_plan.h"

namespace offload {

// Any call may throw DeviceError.
class RowUpload {
 public:
  // Allocates in the current memory context. The connection has no scan open.
  RowUpload(Connection& connection, LoweredScan lowered, PlanState* source);

  // Returns whether the kernel is built. `request` lacks only the kernel.
  bool open(OpenScan request);
  // These return false once a row could not be added.
  bool add(TupleTableSlot* row);
  bool finish();
  void close();

 private:
  bool send();
  bool take_result();

  Connection& connection_;
  LoweredScan lowered_;
  ArgumentValues arguments_;
  Extractor extractor_;
  JobPipe jobs_;
  size_t rows_ = 0;  // in the extractor
};

}  // namespace offload
