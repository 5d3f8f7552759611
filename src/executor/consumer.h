#pragma once

#include <string_view>

#include "executor/route.h"
#include "lowering/lowering.h"
#include "protocol/messages.h"

namespace offload {

// A row that a scan is about to return.
struct RowNote {
  uint64_t position = 0;     // `block << 16 | offset`
  bool is_consumed = false;  // the kernel has kept it and passed it to its sink
  bool is_from_device = false;
};

// The part of a node's work that it has the kernels of the scans below it do. They go on returning
// the rows that their kernels cannot deal with.
class Consumer {
 public:
  enum class Kind : uint8_t { Join, Groups, Top, JoinTable };

  virtual ~Consumer() = default;
  [[nodiscard]] virtual Kind kind() const = 0;

  // Adds to one scan's pipeline, after the consumers below it. The route starts at the node's
  // child.
  virtual void lower(Lowering& lowering, const Route& route) = 0;
  // After all of them.
  virtual void finish_lowering(Lowering& /*lowering*/, const Route& /*route*/) {}

  // Whether the scans can use their device yet. It may throw DeviceError.
  virtual bool is_ready() { return true; }
  // Fills in its part of the request that opens a scan.
  virtual void describe(OpenScan& /*request*/) const {}
  virtual void receive(const JobResult& /*result*/) {}
  // Jobs were sent whose results will not be received, and their rows are to be read again.
  virtual void lose_jobs() {}
  // Only a join is told.
  virtual void note_row(const RowNote& /*row*/) noexcept {}
};

struct Attachment {
  Consumer* consumer;
  Route route;
};

}  // namespace offload
