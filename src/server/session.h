#pragma once

#include <optional>

#include "protocol/messages.h"
#include "server/device.h"
#include "server/scan.h"

namespace offload {

// Answers the requests of one connection.
class Session {
 public:
  struct Answer {
    std::optional<Reply> reply;
    const Descriptor* attached = nullptr;
  };

  explicit Session(const DeviceSet& devices) : devices_(devices) {}

  // Failures come back as a Report.
  Answer answer(Request request);

 private:
  Answer handle(const ListDevices& request);
  Answer handle(const OpenScan& request);
  Answer handle(const LeaseBuffer& request);
  Answer handle(RunJob request);
  Answer handle(const FindResident& request);
  Answer handle(const DescribePiece& request);
  Answer handle(const ListResident& request);
  Answer handle(const EvictTable& request);
  Answer handle(const CloseScan& request);
  Scan& open_scan();

  const DeviceSet& devices_;
  std::optional<Scan> scan_;
  uint64_t last_buffer_id_ = 0;
};

}  // namespace offload
