#include "pg/nodes/segment_owners.h"

#include <algorithm>
#include <cmath>

#include "pg/client/server.h"
#include "pg/nodes/pinned_segments.h"
#include "pg/sources/cache_rules.h"

namespace offload {
namespace {

struct Holding {
  uint32_t pages = 0;
  uint8_t device = 0;
};

}  // namespace

std::vector<uint8_t> assign_segments(const ScanPlan& plan, const HeapScan& heap,
                                     const std::vector<ColumnSource>& columns) {
  const size_t count = plan.devices.size();
  std::vector<Holding> holdings(segment_count(heap.blocks));
  std::vector<bool> has_room(count, true);
  try {
    if (auto connection =
            may_use_cache(heap.relation, columns) ? connect_to_server(Patience::None) : nullptr) {
      for (uint8_t device = 0; device < count; ++device) {
        const Holdings own = find_holdings(*connection, plan.devices[device].id, heap,
                                           describe_table(heap, columns));
        has_room[device] = own.has_room;
        for (size_t segment = 0; segment < holdings.size(); ++segment) {
          if (own.pages[segment] > holdings[segment].pages)
            holdings[segment] = {own.pages[segment], device};
        }
      }
      recycle(std::move(connection));
    }
  } catch (const DeviceError&) {
    // Any assignment is right. The scan itself reports or survives the failure.
  }
  if (std::ranges::count(has_room, true) == 0) has_room.flip();

  std::vector<uint8_t> owners(holdings.size());
  std::vector<double> given(count);
  for (size_t segment = 0; segment < owners.size(); ++segment) {
    const auto finish_time = [&](size_t device) {
      return has_room[device] ? (given[device] + 1) / plan.devices[device].speed : HUGE_VAL;
    };
    size_t owner = holdings[segment].device;
    for (size_t device = 0; device < count && holdings[segment].pages == 0; ++device) {
      if (finish_time(device) < finish_time(owner)) owner = device;
    }
    owners[segment] = owner;
    ++given[owner];
  }
  return owners;
}

}  // namespace offload
