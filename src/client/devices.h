#pragma once

#include <vector>

#include "protocol/messages.h"

namespace offload {

// The devices that pg_offload.device selects. Under `auto` there are none while the server is
// starting or has no usable device; under any other setting that is an error.
std::vector<DeviceInfo> selected_devices();

}  // namespace offload
