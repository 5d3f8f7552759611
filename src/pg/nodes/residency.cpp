#include "pg/nodes/residency.h"

#include "pg/client/server.h"
#include "pg/compat/open_table.h"
#include "pg/sources/cache_rules.h"
#include "pg/sources/segments.h"
#include "pg/sources/visibility_map.h"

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

ResidentPages shares_of(const ScanToSurvey& question, const DeviceSurvey& device) {
  if (!question.table) return {.kernel = device.kernel};
  const BlockNumber blocks = question.table->blocks;
  double sampled = 0;
  double visible = 0;
  for (const auto& [first, count] : question.sample.runs) {
    sampled += std::min(count * kSegmentBlocks, blocks - first.first_block);
    visible += count * first.all_visible.size();
  }
  ResidentPages pages{.demand = device.found.demand, .kernel = device.kernel};
  for (const SegmentRange& segment_range : device.found.segment_ranges)
    pages.usable += segment_range.segments * segment_range.pages_each / sampled;
  for (const Offer& offer : device.found.offers) {
    const double share = offer.missing.any() ? 0 : offer.pages.size() / sampled;
    pages.usable += share;
    pages.to_check += offer.map_has_moved ? share : 0;
  }
  if (device.found.has_room) pages.keepable = std::max(0.0, visible / sampled - pages.usable);
  return pages;
}

}  // namespace

ResidencyEstimate::ResidencyEstimate(Oid table, const std::vector<ColumnSource>& columns,
                                     const std::vector<DeviceInfo>& devices, uint64_t fingerprint)
    : found_(devices.size()) {
  if (devices.empty()) return;
  const pg::OpenTable open(table, NoLock);
  const bool uses_cache = may_use_cache(open.get(), columns);
  if (!uses_cache && fingerprint == 0) return;
  const HeapScan heap = HeapScan::for_looking(open.get());
  if (heap.blocks == 0) return;
  const TimestampTz statement = GetCurrentStatementStartTimestamp();
  question_ = {
      .build = {.fingerprint = fingerprint, .statement = statement, .role = GetSessionUserId()}};
  if (uses_cache) {
    question_->table = describe_table(heap, columns);
    question_->sample = {.runs = sample_segments(heap), .wanted_at = statement};
  }
  for (const DeviceInfo& device : devices) question_->devices.push_back(device.id);
  unasked.push_back(this);
}

const ResidentPages& ResidencyEstimate::on_device(size_t position) {
  if (question_) ask_for_all();
  return found_.at(position);
}

void ResidencyEstimate::ask_for_all() {
  const std::vector<ResidencyEstimate*> estimates = std::exchange(unasked, {});
  Request request = Survey{};
  std::vector<ScanToSurvey>& questions = std::get<Survey>(request).scans;
  for (ResidencyEstimate* estimate : estimates)
    questions.push_back(*std::exchange(estimate->question_, std::nullopt));
  try {
    std::unique_ptr<Connection> connection = connect_to_server(Patience::Later);
    if (!connection) return;
    const auto surveyed = connection->ask<Surveyed>(request);
    // Or each device in turn would have the query run without its index, to start a build.
    const bool is_compiling = std::ranges::any_of(
        surveyed.devices, [](const DeviceSurvey& device) { return device.kernel.is_compiling; });
    size_t answer = 0;
    for (size_t index = 0; index < estimates.size(); ++index) {
      for (ResidentPages& pages : estimates[index]->found_) {
        pages = shares_of(questions[index], surveyed.devices.at(answer++));
        pages.kernel.is_compiling = is_compiling;
      }
    }
    recycle(std::move(connection));
  } catch (const DeviceError&) {
    // Only an estimate is lost. The scan itself reports or survives the failure.
  }
}

}  // namespace offload
