#pragma once

#include "server/device.h"

namespace offload {

struct Calibration {
  DeviceSpeeds speeds;
  bool was_disturbed = false;  // other processes had much of the CPU device's time
};

// Takes a fraction of a second once its program is built. Throws if the device fails.
Calibration measure_speeds(Device& device);

}  // namespace offload
