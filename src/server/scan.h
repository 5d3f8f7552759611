#pragma once

#include <memory>

#include "protocol/messages.h"
#include "server/device.h"

namespace offload {

// The server's side of one open scan.
class Scan {
 public:
  Scan(Device& device, const OpenScan& request);
  ~Scan();

  // Throws what the build threw, if it failed.
  bool is_ready(bool wait);

  const StreamBuffer& lease_buffer(uint64_t last_id);
  JobResult run(const RunJob& job);

 private:
  Device& device_;
  std::shared_future<BuiltProgram> program_;
  cl::Kernel kernel_;
  std::unique_ptr<StreamBuffer> buffer_;
};

}  // namespace offload
