#pragma once

#include <vector>

#include "protocol/messages.h"
#include "server/opencl.h"

namespace offload {

struct FoundDevice {
  cl::Device handle;
  DeviceInfo info;
};

// Every device of every OpenCL platform, usable or not.
std::vector<FoundDevice> discover_devices(const std::string& allowed);

}  // namespace offload
