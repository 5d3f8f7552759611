#pragma once

#include "common/error.h"

namespace offload {

// Rejects what only a broken backend would send.
inline void require(bool condition, const char* detail) {
  if (condition) return;
  throw DeviceError(
      {sqlstate::kProtocolViolation, "invalid request to the compute server", detail});
}

}  // namespace offload
