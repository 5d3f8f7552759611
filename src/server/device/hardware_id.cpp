#include "server/device/hardware_id.h"

#include <array>

#include "common/format.h"

namespace offload {
namespace {

// NVIDIA's queries are in no header. The slot holds the device, and the function in three low bits.
constexpr cl_device_info kNvidiaPciBus = 0x4008;
constexpr cl_device_info kNvidiaPciSlot = 0x4009;
constexpr cl_device_info kNvidiaPciDomain = 0x400A;

template <typename Value>
std::optional<Value> ask_extension(const cl::Device& device, const char* extension,
                                   cl_device_info name) {
  Value value{};
  if (device.getInfo<CL_DEVICE_EXTENSIONS>().find(extension) == std::string::npos ||
      clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) != CL_SUCCESS)
    return std::nullopt;
  return value;
}

std::optional<PciAddress> pci_address_of(const cl::Device& device) {
  if (const auto info = ask_extension<cl_device_pci_bus_info_khr>(device, "cl_khr_pci_bus_info",
                                                                  CL_DEVICE_PCI_BUS_INFO_KHR))
    return PciAddress{info->pci_domain, info->pci_bus, info->pci_device, info->pci_function};

  const auto ask_nvidia = [&](cl_device_info name) {
    return ask_extension<cl_uint>(device, "cl_nv_device_attribute_query", name);
  };
  if (const auto bus = ask_nvidia(kNvidiaPciBus), slot = ask_nvidia(kNvidiaPciSlot); bus && slot)
    return PciAddress{ask_nvidia(kNvidiaPciDomain), *bus, *slot >> 3, *slot & 7};

  const auto amd = ask_extension<cl_device_topology_amd>(device, "cl_amd_device_attribute_query",
                                                         CL_DEVICE_TOPOLOGY_AMD);
  if (!amd || amd->raw.type != CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD) return std::nullopt;
  return PciAddress{std::nullopt, static_cast<uint8_t>(amd->pcie.bus),
                    static_cast<uint8_t>(amd->pcie.device),
                    static_cast<uint8_t>(amd->pcie.function)};
}

}  // namespace

// A driver that does not know may answer with zeros.
HardwareId hardware_id_of(const cl::Device& device) {
  HardwareId id;
  if (const std::optional<PciAddress> pci = pci_address_of(device);
      pci && (pci->domain.value_or(0) | pci->bus | pci->device | pci->function) != 0)
    id.pci = pci;
  using Uuid = std::array<char, CL_UUID_SIZE_KHR>;
  if (const auto uuid = ask_extension<Uuid>(device, "cl_khr_device_uuid", CL_DEVICE_UUID_KHR);
      uuid && *uuid != Uuid{})
    id.uuid.assign(uuid->begin(), uuid->end());
  return id;
}

// The address decides where both have one, since two drivers may derive different UUIDs for a GPU.
bool is_same_hardware(const HardwareId& a, const HardwareId& b) {
  if (!a.pci || !b.pci) return !a.uuid.empty() && a.uuid == b.uuid;
  return (!a.pci->domain || !b.pci->domain || a.pci->domain == b.pci->domain) &&
         a.pci->bus == b.pci->bus && a.pci->device == b.pci->device &&
         a.pci->function == b.pci->function;
}

std::string to_text(const HardwareId& id) {
  const PciAddress pci = id.pci.value_or(PciAddress{});
  return format_text("{}:{}:{}.{} {}", pci.domain.value_or(0), pci.bus, pci.device, pci.function,
                     id.uuid);
}

}  // namespace offload
