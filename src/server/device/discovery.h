#pragma once

#include <vector>

#include "protocol/messages.h"
#include "server/device/hardware_id.h"
#include "server/device/opencl.h"

namespace offload {

struct FoundDevice {
  cl::Device handle;
  DeviceInfo info;
  HardwareId hardware;
};

// Every device of every OpenCL platform, usable or not.
std::vector<FoundDevice> discover_devices(const std::string& allowed);

// Returns whether the two devices are one processor or one GPU, offered twice.
bool are_duplicates(const FoundDevice& a, const FoundDevice& b);

// Devices that agree in this text take the same binaries.
std::string model_and_driver(const DeviceInfo& info);

// Names a device to another process, where the platforms may come in another order.
std::string device_key(const FoundDevice& found);

}  // namespace offload
