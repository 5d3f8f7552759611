#include "client/devices.h"

#include <fmt/format.h>
#include <algorithm>
#include <optional>

#include "client/server.h"
#include "postgres/settings.h"
#include "support/stopwatch.h"

namespace offload {
namespace {

// The list changes only when the server restarts, and planning a table of many partitions asks
// for it once for each.
constexpr uint64_t kListLifetimeNs = 1'000'000'000;

std::vector<DeviceInfo> known_devices(Patience patience) {
  static std::vector<DeviceInfo> devices;
  static std::optional<Stopwatch> age;
  if (age && age->nanoseconds() < kListLifetimeNs) return devices;
  std::unique_ptr<Connection> connection = connect_to_server(patience);
  if (!connection) return {};
  devices = connection->ask<DeviceList>(ListDevices{}).devices;
  age.emplace();
  recycle(std::move(connection));
  return devices;
}

bool is_unusable(const DeviceInfo& device) { return !device.problem.empty(); }

std::vector<DeviceInfo> best_device() {
  std::vector<DeviceInfo> devices;
  try {
    devices = known_devices(Patience::None);
  } catch (const DeviceError&) {
    return {};
  }
  std::erase_if(devices, is_unusable);
  std::ranges::stable_partition(devices, &DeviceInfo::is_gpu);
  devices.resize(std::min<size_t>(devices.size(), 1));
  return devices;
}

Error not_available(std::string_view name, const std::vector<DeviceInfo>& candidates) {
  const char* hint =
      name.starts_with("gpu")
          ? "Install the GPU's OpenCL driver (nvidia-opencl-icd, rocm-opencl-icd or "
            "intel-opencl-icd) and restart PostgreSQL, or choose a device from offload.devices."
          : "Install an OpenCL driver (pocl-opencl-icd for the CPU) and restart PostgreSQL, or "
            "choose a device from offload.devices.";
  std::string detail;
  if (!candidates.empty()) {
    detail = fmt::format("Device {} cannot be used: {}.", candidates[0].id, candidates[0].problem);
  }
  return Error({sqlstate::kUndefinedObject,
                fmt::format("OpenCL device \"{}\" is not available", name), detail, hint});
}

}  // namespace

std::vector<DeviceInfo> selected_devices() {
  if (!settings::device_is_forced()) return best_device();
  const std::string_view name = settings::device();
  std::vector<DeviceInfo> devices = known_devices(Patience::Wait);
  std::erase_if(devices, [&](const DeviceInfo& device) {
    return name != "all" && name != device.id && name != (device.is_gpu ? "gpu" : "cpu");
  });
  if (std::ranges::all_of(devices, is_unusable)) throw not_available(name, devices);
  std::erase_if(devices, is_unusable);
  if (name != "all") devices.resize(1);
  return devices;
}

}  // namespace offload
