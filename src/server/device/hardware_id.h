// Which piece of hardware an OpenCL device is, as far as its driver tells.
#pragma once

#include <optional>
#include <string>

#include "server/device/opencl.h"

namespace offload {

struct PciAddress {
  std::optional<uint32_t> domain;  // AMD's query leaves the domain out
  uint32_t bus = 0;
  uint32_t device = 0;
  uint32_t function = 0;
};

struct HardwareId {
  std::optional<PciAddress> pci;
  std::string uuid;  // empty if unknown
};

HardwareId hardware_id_of(const cl::Device& device);

// Returns false if the drivers tell too little, since two GPUs of one model agree in everything
// else.
bool is_same_hardware(const HardwareId& a, const HardwareId& b);

// Returns a text that is the same in every process that has this device.
std::string to_text(const HardwareId& id);

}  // namespace offload
