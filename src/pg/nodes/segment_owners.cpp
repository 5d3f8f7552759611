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

// Returns whether the device has room for more.
bool find_holdings(Connection& connection, const std::string& id, const CachedTable& table,
                   const HeapScan& heap, uint8_t device, std::vector<Holding>& holdings) {
  connection.ask<ProgramState>(OpenProgram{id});
  connection.send(AddTable{table});
  PinnedSegments pinned;
  for (SegmentNumber segment = 0; segment < holdings.size(); ++segment) {
    if (segment == pinned.end()) pinned = PinnedSegments(connection, heap, segment);
    const SegmentRange* segment_range = pinned.segment_range(segment);
    uint32_t pages = segment_range != nullptr ? segment_range->pages_each : 0;
    for (const Offer& offer : pinned.offers(segment))
      pages += offer.missing.any() ? 0 : offer.pages.size();
    if (pages > holdings[segment].pages) holdings[segment] = {pages, device};
  }
  connection.send(CloseProgram{});
  return pinned.found().has_room;
}

}  // namespace

std::vector<uint8_t> assign_segments(const ScanPlan& plan, const HeapScan& heap,
                                     const std::vector<ColumnSource>& columns) {
  const size_t count = plan.devices.size();
  if (count < 2) return {};
  std::vector<Holding> holdings(segment_count(heap.blocks));
  std::vector<bool> has_room(count, true);
  try {
    if (auto connection =
            may_use_cache(heap.relation, columns) ? connect_to_server(Patience::None) : nullptr) {
      for (size_t device = 0; device < count; ++device)
        has_room[device] = find_holdings(*connection, plan.devices[device].id,
                                         describe_table(heap, columns), heap, device, holdings);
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
