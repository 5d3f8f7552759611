#pragma once

#include "server/device/device.h"

namespace offload {

// Takes a fraction of a second once its program is built. Throws if the device fails.
DeviceSpeeds measure_speeds(Device& device);

// Returns whether a device of that kind and size could have these speeds. Absurd ones would have
// `auto` send it every query, or none, for as long as they are stored.
bool are_plausible(const DeviceSpeeds& speeds, const DeviceInfo& info);

}  // namespace offload
