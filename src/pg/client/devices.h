#pragma once

#include <vector>

#include "protocol/messages.h"

namespace offload {

inline constexpr const char* kNoDevice =
    "no device is usable, or the compute server has not started yet";

// The devices that pg_offload.device allows, GPUs first. Under `auto` there are none while the
// server is starting or has no usable device; under any other setting that is an error.
std::vector<DeviceInfo> selected_devices();

// Returns the devices of selected_devices(), but waits for the server and needs a device under
// `auto` too.
std::vector<DeviceInfo> required_devices();

}  // namespace offload
