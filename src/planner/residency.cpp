#include "planner/residency.h"

#include "client/server.h"
#include "heap/cache_rules.h"
#include "postgres/open_table.h"

extern "C" {
#include <access/xact.h>
}

namespace offload {

std::vector<ResidentPages> estimate_residency(Oid table, const std::vector<ColumnSource>& columns,
                                              const std::vector<DeviceInfo>& devices,
                                              uint64_t fingerprint) {
  std::vector<ResidentPages> found(devices.size());
  if (devices.empty()) return found;
  const pg::OpenTable open(table, NoLock);
  if (!may_use_cache(open.get(), columns)) return found;
  const HeapScan heap = HeapScan::for_looking(open.get());
  OpenScan request{.table = describe_table(heap, columns),
                   .fingerprint = fingerprint,
                   .statement = GetCurrentStatementStartTimestamp()};
  try {
    std::unique_ptr<Connection> connection = connect_to_server(Patience::Later);
    if (!connection) return found;
    for (size_t index = 0; index < devices.size(); ++index) {
      request.device = devices[index].id;
      ResidentPages& pages = found[index] = estimate_resident_pages(*connection, heap, request);
      for (double* count : {&pages.usable, &pages.to_check, &pages.keepable})
        *count /= std::max(heap.blocks, 1U);
    }
    recycle(std::move(connection));
  } catch (const DeviceError&) {
    // Only an estimate is lost. The scan itself reports or survives the failure.
  }
  return found;
}

}  // namespace offload
