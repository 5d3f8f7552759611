// offload.status(), offload.stats, offload.memory and offload.reset_stats()
#include "pg/client/server.h"
#include "pg/compat/result_set.h"

namespace offload {

OFFLOAD_SQL_FUNCTION(offload_status) {
  pg::enter([&] {
    const auto status = ask_server<ServerStatus>(GetStatus{});
    int64_t cache_bytes = 0;
    int64_t scratch_bytes = 0;
    for (const DeviceStats& device : status.devices) {
      cache_bytes += device.cache_bytes;
      scratch_bytes += device.scratch_bytes;
    }
    pg::ResultSet(fcinfo).add(
        {status.pid, pg::Field::time(status.started_at), static_cast<int32_t>(status.restarts),
         static_cast<int64_t>(status.memory_bytes), cache_bytes, scratch_bytes,
         static_cast<int64_t>(status.evictions), static_cast<int32_t>(status.kernels_set_aside),
         status.last_error, pg::Field::time(status.last_error_at)});
  });
  PG_RETURN_VOID();
}

OFFLOAD_SQL_FUNCTION(offload_list_memory) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (const DeviceStats& one : ask_server<ServerStatus>(GetStatus{}).devices)
      rows.add(
          {one.device, one.budget_bytes, one.cache_bytes, one.scratch_bytes, one.overflow_bytes});
  });
  PG_RETURN_VOID();
}

OFFLOAD_SQL_FUNCTION(offload_list_stats) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    const auto status = ask_server<ServerStatus>(GetStatus{});
    for (const DeviceStats& device : status.devices) {
      std::vector<pg::Field> fields{device.device};
      for (size_t tally = 0; tally < kTallies; ++tally) {
        const auto count = static_cast<int64_t>(device.counts[tally]);
        fields.push_back(tally < static_cast<size_t>(Tally::BuildNs) ? pg::Field(count)
                                                                     : pg::Field(count / 1e6));
      }
      fields.push_back(pg::Field::time(status.reset_at));
      rows.add(fields);
    }
  });
  PG_RETURN_VOID();
}

OFFLOAD_SQL_FUNCTION(offload_reset_stats) {
  pg::enter([] { ask_server<ServerStatus>(GetStatus{.resets_stats = true}); });
  PG_RETURN_VOID();
}

}  // namespace offload
