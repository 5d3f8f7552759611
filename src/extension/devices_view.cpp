#include "client/server.h"
#include "postgres/result_set.h"

namespace offload {

OFFLOAD_SQL_FUNCTION(offload_list_devices) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (const DeviceInfo& device : ask_server<DeviceList>(ListDevices{}).devices) {
      rows.add({device.id, std::string(device.is_gpu ? "gpu" : "cpu"), device.name, device.vendor,
                device.platform, device.platform_version, device.driver_version,
                device.opencl_version, static_cast<int32_t>(device.compute_units),
                static_cast<int32_t>(device.clock_mhz), static_cast<int64_t>(device.memory_bytes),
                static_cast<int64_t>(device.max_allocation_bytes), device.fp64,
                device.unified_memory, device.extensions, device.problem});
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
