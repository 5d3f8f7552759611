#include "planner/residency.h"

#include "client/server.h"
#include "heap/cache_rules.h"
#include "heap/segments.h"
#include "heap/visibility_map.h"
#include "postgres/open_table.h"

extern "C" {
#include <access/xact.h>
}

namespace offload {
namespace {

constexpr SegmentNumber kSampledSegments = 128;

std::vector<SegmentRun> sample_segments(const HeapScan& heap) {
  const SegmentNumber segments = segment_count(heap.blocks);
  // Odd, so as not to fall in step with two devices that take segments in turn.
  const uint32_t stride = ((segments - 1) / kSampledSegments + 1) | 1;
  const SegmentNumber first = stride / 2;
  return read_visibility_map(heap, first, (segments - 1 - first) / stride + 1, stride);
}

ResidentPages shares_of(const HeapScan& heap, const std::vector<SegmentRun>& sample,
                        const DeviceSurvey& device) {
  double sampled = 0;
  double visible = 0;
  for (const auto& [first, count] : sample) {
    sampled += std::min(count * kSegmentBlocks, heap.blocks - first.first_block);
    visible += count * first.all_visible.size();
  }
  ResidentPages pages{.demand = device.found.demand, .kernel = device.kernel};
  for (const Stretch& stretch : device.found.stretches)
    pages.usable += stretch.segments * stretch.pages_each / sampled;
  for (const Offer& offer : device.found.offers) {
    const double share = offer.missing.any() ? 0 : offer.pages.size() / sampled;
    pages.usable += share;
    pages.to_check += offer.map_has_moved ? share : 0;
  }
  if (device.found.has_room) pages.keepable = std::max(0.0, visible / sampled - pages.usable);
  return pages;
}

}  // namespace

std::vector<ResidentPages> estimate_residency(Oid table, const std::vector<ColumnSource>& columns,
                                              const std::vector<DeviceInfo>& devices,
                                              uint64_t fingerprint) {
  std::vector<ResidentPages> found(devices.size());
  if (devices.empty()) return found;
  const pg::OpenTable open(table, NoLock);
  if (!may_use_cache(open.get(), columns)) return found;
  const HeapScan heap = HeapScan::for_looking(open.get());
  if (heap.blocks == 0) return found;
  const TimestampTz statement = GetCurrentStatementStartTimestamp();
  Survey survey{.scan = {.table = describe_table(heap, columns),
                         .fingerprint = fingerprint,
                         .statement = statement},
                .sample = {.runs = sample_segments(heap), .wanted_at = statement}};
  for (const DeviceInfo& device : devices) survey.devices.push_back(device.id);
  try {
    std::unique_ptr<Connection> connection = connect_to_server(Patience::Later);
    if (!connection) return found;
    const auto surveyed = connection->ask<Surveyed>(survey);
    for (size_t index = 0; index < devices.size(); ++index)
      found[index] = shares_of(heap, survey.sample.runs, surveyed.devices.at(index));
    recycle(std::move(connection));
  } catch (const DeviceError&) {
    // Only an estimate is lost. The scan itself reports or survives the failure.
  }
  return found;
}

}  // namespace offload
