// Turns a demand into times, by each device's speeds and by what is resident on it.
#include "pg/client/server.h"
#include "pg/compat/open_table.h"
#include "pg/nodes/demand.h"
#include "pg/nodes/plan/feed_workers.h"
#include "pg/sources/cache_rules.h"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace offload {
namespace {

constexpr SegmentNumber kSampledSegments = 128;
// Several devices each pay for their own setup and launches, so they must be clearly faster.
constexpr double kSpreadPenalty = 1.5;
constexpr double kCopiedByteNs = 1;

// What a device has or could have of a table, in shares of the table's pages.
struct Residence {
  double resident = 0;
  double keepable = 0;    // the pages that could be kept if they were read
  double overflowed = 0;  // the share of the resident bytes that is in host memory
};

FindResident sample_segments(const HeapScan& heap) {
  const SegmentNumber segments = segment_count(heap.blocks);
  // The stride is odd, so as not to fall in step with two devices that take segments in turn.
  const uint32_t stride = ((segments - 1) / kSampledSegments + 1) | 1;
  return {stride / 2, segments, stride};
}

// The estimate knows nothing of the changes since the table's last scan.
Residence residence_of(const TableToSurvey& question, const Offers& found) {
  const auto& [table, sample] = question;
  double sampled = 0;
  for (SegmentNumber segment = sample.first; segment < sample.end; segment += sample.stride)
    sampled += segment_pages(segment, table.blocks).size();
  double pages = 0;
  for (const SegmentRange& range : found.segment_ranges) pages += range.segments * range.pages_each;
  for (const Offer& offer : found.offers) pages += offer.missing.any() ? 0 : offer.pages.size();
  return {pages / sampled, found.has_room ? 1 - pages / sampled : 0, found.share_overflowed};
}

// Returns what is resident, by table and then by device. Nothing is resident if the server does not
// answer.
std::vector<std::vector<Residence>> survey(const Demand& demand,
                                           const std::vector<DeviceInfo>& devices) {
  std::vector found(demand.tables.size(), std::vector<Residence>(devices.size()));
  Survey request;
  std::ranges::transform(devices, std::back_inserter(request.devices), &DeviceInfo::id);
  std::vector<size_t> asked;
  for (size_t index = 0; index < demand.tables.size(); ++index) {
    if (!demand.tables[index].columns) continue;
    const pg::OpenTable table(demand.tables[index].tables.front(), AccessShareLock);
    const HeapScan heap = HeapScan::for_looking(table.get());
    if (heap.blocks == 0) continue;
    request.tables.push_back({describe_table(heap, {}), sample_segments(heap)});
    request.tables.back().table.columns = *demand.tables[index].columns;
    asked.push_back(index);
  }
  try {
    std::unique_ptr<Connection> connection =
        asked.empty() ? nullptr : connect_to_server(Patience::Later);
    if (!connection) return found;
    const auto surveyed = connection->ask<Surveyed>(request);
    recycle(std::move(connection));
    for (size_t at = 0; at < asked.size() * devices.size(); ++at) {
      found[asked[at / devices.size()]][at % devices.size()] =
          residence_of(request.tables[at / devices.size()], surveyed.found.at(at));
    }
  } catch (const DeviceError&) {
    // Only a forecast is lost. The query itself reports or survives the failure.
  }
  return found;
}

double readers_of(const TableDemand& table) {
  const int workers = workers_for_pages(table.pages, table.parallel_workers);
  return workers + (parallel_leader_participation || workers == 0 ? 1 : 0);
}

Forecast forecast_for(std::string device, double device_ns, const Demand& demand,
                      const std::function<Residence(size_t)>& residence) {
  Forecast expected{std::move(device), kLeastDeviceNs + demand.host_ns + device_ns, 1};
  for (size_t index = 0; index < demand.tables.size(); ++index) {
    const TableDemand& table = demand.tables[index];
    const auto [resident, keepable, overflowed] = residence(index);
    const double reading_ns = table.reading_ns / readers_of(table);
    expected.reading_ns += reading_ns;
    expected.missing += reading_ns * std::max(0.0, 1 - resident);
    expected.keepable += reading_ns * keepable;
    if (table.can_fill_in_background) expected.filling_ns += reading_ns * keepable;
  }
  expected.missing /= expected.reading_ns;
  expected.keepable /= expected.reading_ns;
  return expected;
}

}  // namespace

std::vector<Forecast> forecast(const Demand& demand, const std::vector<DeviceInfo>& devices) {
  const std::vector<std::vector<Residence>> tables = survey(demand, devices);
  std::vector<Forecast> forecasts;
  double speed = 0;
  for (size_t index = 0; index < devices.size(); ++index) {
    const double device_ns = demand.device.nanoseconds(devices[index].speeds);
    speed += 1 / device_ns;
    const double upload_ns = tables.empty()
                                 ? 0
                                 : tables.front()[index].overflowed * demand.column_bytes *
                                       devices[index].speeds.link_byte;
    forecasts.push_back(forecast_for(devices[index].id,
                                     device_ns + upload_ns + devices[index].queue_ns, demand,
                                     [&](size_t table) { return tables[table][index]; }));
    forecasts.back().interpreting_ns = (kInterpreterSlowdown - 1) * device_ns;
  }
  if (devices.size() < 2) return forecasts;

  // Each page goes to the first device that has it, so the one that gets the most work sets the
  // time. If one gets every page, the others have nothing to share.
  double longest_ns = kSpreadPenalty / speed;
  double unclaimed = 1;
  for (size_t index = 0; index < devices.size(); ++index) {
    const double claimed = std::min(unclaimed, 1 - forecasts[index].missing);
    if (claimed == 1) return forecasts;
    unclaimed -= claimed;
    longest_ns = std::max(longest_ns, claimed * demand.device.nanoseconds(devices[index].speeds));
  }
  const double queue_ns = std::ranges::max(devices, {}, &DeviceInfo::queue_ns).queue_ns;
  Forecast all = forecast_for(
      "all",
      longest_ns + queue_ns + kCopiedByteNs * demand.copied_bytes * (devices.size() - 1) +
          kLeastDeviceNs * (devices.size() - 1),
      demand, [&](size_t table) {
        Residence together;
        for (const auto& [resident, keepable, overflowed] : tables[table])
          together = {together.resident + resident,
                      std::max(together.keepable, resident + keepable)};
        return Residence{together.resident, std::max(0.0, together.keepable - together.resident)};
      });
  all.interpreting_ns = (kInterpreterSlowdown - 1) * longest_ns;
  all.filling_ns = 0;  // only a run deals the pages out
  forecasts.push_back(std::move(all));
  return forecasts;
}

std::vector<PlannedDevice> devices_named(std::string_view name, const Demand& demand,
                                         const std::vector<DeviceInfo>& devices) {
  std::vector<PlannedDevice> named;
  for (const DeviceInfo& device : devices) {
    if ((name != "all" && name != device.id) || named.size() == kMaxScanDevices) continue;
    named.emplace_back(planned_device(device)).speed = 1 / demand.device.nanoseconds(device.speeds);
  }
  return named;
}

std::vector<DeviceInfo> fully_capable(std::vector<DeviceInfo> devices) {
  std::erase_if(devices,
                [](const DeviceInfo& device) { return !device.fp64 || !device.long_atomics; });
  return devices;
}

double pages_to_visit(const Demand& demand, const Forecast& forecast) {
  double pages = 0;
  for (const TableDemand& table : demand.tables) pages += table.pages;
  return forecast.missing * pages + (1 - forecast.missing) * demand.fetched_pages;
}

const Forecast& fastest_of(std::span<const Forecast> forecasts) {
  return *std::ranges::min_element(forecasts, {}, [](const Forecast& one) {
    return one.warm_ns + one.missing * one.reading_ns;
  });
}

}  // namespace offload
