#include "planner/residency.h"

#include "client/server.h"
#include "heap/cache_rules.h"
#include "postgres/open_table.h"

namespace offload {

ResidentPages estimate_residency(Oid table, const std::vector<ColumnSource>& columns,
                                 const std::vector<PlannedDevice>& devices) {
  const pg::OpenTable open(table, NoLock);
  if (!may_use_cache(open.get(), columns)) return {};
  const HeapScan heap = HeapScan::for_looking(open.get());
  ResidentPages total;
  try {
    std::unique_ptr<Connection> connection = connect_to_server(Patience::None);
    if (!connection) return {};
    for (const PlannedDevice& device : devices) {
      const ResidentPages pages =
          estimate_resident_pages(*connection, device.id, heap, describe_table(heap, columns));
      total.usable = std::min<double>(heap.blocks, total.usable + pages.usable);
      total.to_check += pages.to_check;
    }
    recycle(std::move(connection));
  } catch (const DeviceError&) {
    // Only an estimate is lost. The scan itself reports or survives the failure.
  }
  return total;
}

}  // namespace offload
