#pragma once

#include "server/device.h"

namespace offload {

// Takes a fraction of a second once its program is built. Throws if the device fails.
DeviceSpeeds measure_speeds(Device& device);

}  // namespace offload
