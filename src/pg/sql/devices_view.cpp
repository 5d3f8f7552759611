#include "pg/client/server.h"

#include <cmath>
#include "pg/compat/result_set.h"

namespace offload {

OFFLOAD_SQL_FUNCTION(offload_list_devices) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (const DeviceInfo& device : ask_server<DeviceList>(ListDevices{}).devices) {
      const DeviceSpeeds& speeds = device.speeds;
      const auto measured = [&](double value) {
        return speeds.is_measured && std::isfinite(value) ? pg::Field(value) : std::nullopt;
      };
      rows.add({device.id,
                std::string(device.is_gpu ? "gpu" : "cpu"),
                device.name,
                device.vendor,
                device.platform,
                device.platform_version,
                device.driver_version,
                device.opencl_version,
                static_cast<int32_t>(device.compute_units),
                static_cast<int32_t>(device.clock_mhz),
                static_cast<int64_t>(device.memory_bytes),
                static_cast<int64_t>(device.max_allocation_bytes),
                device.fp64,
                device.unified_memory,
                device.extensions,
                device.problem,
                device.long_atomics,
                measured(1 / speeds.memory_byte),
                measured(1 / speeds.link_byte),
                measured(speeds.launch / 1000),
                measured(1 / speeds.operation),
                measured(1 / speeds.maths_call),
                measured(1 / speeds.text_byte),
                measured(1 / speeds.lookup)});
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
