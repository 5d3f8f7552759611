#include "pg/client/devices.h"

#include <algorithm>
#include <optional>

#include "common/format.h"
#include "common/stopwatch.h"
#include "pg/client/server.h"
#include "pg/compat/settings.h"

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

bool is_named(const DeviceInfo& device) {
  const std::string_view name = settings::device();
  return name == "auto" || name == "all" || name == device.id ||
         name == (device.is_gpu ? "gpu" : "cpu");
}

std::vector<DeviceInfo> choose(std::vector<DeviceInfo> devices) {
  std::erase_if(devices, [](const DeviceInfo& device) {
    return !is_named(device) || !device.problem.empty();
  });
  std::ranges::stable_sort(devices, std::greater(), &DeviceInfo::is_gpu);

  return devices;
}

Error not_available(const std::vector<DeviceInfo>& known) {
  const std::string_view name = settings::device();
  const char* hint =
      name.starts_with("gpu")
          ? "Install the GPU's OpenCL driver (nvidia-opencl-icd, intel-opencl-icd or AMD's "
            "ROCm) and restart PostgreSQL, or choose a device from offload.devices."
          : "Install an OpenCL driver (pocl-opencl-icd for the CPU) and restart PostgreSQL, or "
            "choose a device from offload.devices.";
  std::string detail;
  if (const auto unusable = std::ranges::find_if(known, is_named); unusable != known.end()) {
    detail = format_text("Device {} cannot be used: {}.", unusable->id, unusable->problem);
    hint = "Choose a usable device from offload.devices.";
  }
  return Error({sqlstate::kUndefinedObject,
                format_text("OpenCL device \"{}\" is not available", name), detail, hint});
}

}  // namespace

std::vector<DeviceInfo> selected_devices() {
  if (settings::device_is_forced()) return required_devices();
  try {
    return choose(known_devices(Patience::Later));
  } catch (const DeviceError&) {
    return {};
  }
}

std::vector<DeviceInfo> required_devices() {
  const std::vector<DeviceInfo> known = known_devices(Patience::Wait);
  std::vector<DeviceInfo> devices = choose(known);
  if (devices.empty()) throw not_available(known);
  return devices;
}

}  // namespace offload
