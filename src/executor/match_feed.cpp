#include "executor/match_feed.h"

#include <bit>

#include "client/server.h"
#include "postgres/border.h"
#include "postgres/versions.h"

extern "C" {
#include <pgstat.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// Few enough to be still in the ring of buffers when their rows are fetched.
constexpr size_t kHostStepPages = 16;

void count_rows_read(Relation relation, uint64_t rows) {
  if (relation->pgstat_info != nullptr) pg::rows_read(relation->pgstat_info) += rows;
}

}  // namespace

MatchGroup* MatchFeed::front() {
  for (;;) {
    for (; next_match_ < matches_.size(); ++next_match_) {
      if (matches_[next_match_].tuples != 0) return &matches_[next_match_];
    }
    if (exhausted_) return nullptr;
    if (!refill()) close();
  }
}

bool MatchFeed::refill() {
  pg::check_for_interrupts();
  segments_.erase(segments_.begin(), segments_.begin() + delivered_);
  submitted_ -= std::min(submitted_, delivered_);
  delivered_ = next_match_ = dropped_ = 0;
  matches_.clear();
  if (!claim_up_to(1)) return false;
  try {
    if (host_pages_ == 0 && device_is_ready()) return refill_from_device();
  } catch (const DeviceError& error) {
    give_up_on_device(error);
  }
  return refill_from_host();
}

bool MatchFeed::device_is_ready() {
  if (scan_.device_has_failed || !IsMVCCSnapshot(scan_.heap.snapshot)) return false;
  if (!device_scan_) {
    auto connection =
        connect_to_server(scan_.plan.device_is_forced ? Patience::Wait : Patience::None);
    if (!connection) return false;
    device_scan_ = std::make_unique<DeviceScan>(scan_, device_, std::move(connection));
  }
  return device_scan_->is_ready();
}

bool MatchFeed::refill_from_device() {
  JobPipe& jobs = device_scan_->jobs();
  uint64_t rows = 0;
  // Not passed on until the segment is complete, since a failure would have it scanned again.
  std::vector<uint64_t> groups;
  for (bool ends_segment = false; !ends_segment;) {
    while (jobs.wants_more() && claim_up_to(submitted_ + 1)) {
      do {
        device_scan_->add_segment(segments_[submitted_++]);
      } while (!jobs.has_enough() && claim_up_to(submitted_ + 1));
      jobs.send();
    }
    JobPipe::Finished job = jobs.take();
    matches_.insert(matches_.end(), job.result.matches.begin(), job.result.matches.end());
    rows += job.result.rows;
    if (groups.empty()) {
      groups = std::move(job.result.groups);
    } else {
      groups.insert(groups.end(), job.result.groups.begin(), job.result.groups.end());
    }
    scan_.counters[Counter::TransferNs] += job.result.transfer_ns;
    scan_.counters[Counter::KernelNs] += job.result.kernel_ns;
    delivered_ += job.segments;
    ends_segment = job.ends_segment;
  }
  sort_matches(matches_);
  dropped_ = rows;
  if (const std::optional<GroupSink>& sink = scan_.lowered.pipeline.sink) {
    const uint64_t aggregated = rows_in_groups(sink->shape(), groups);
    scan_.counters[Counter::Aggregated] += aggregated;
    dropped_ -= aggregated;
    scan_.groups->add(groups);
  }
  for (const MatchGroup& group : matches_) dropped_ -= std::popcount(group.tuples);
  scan_.counters[Counter::RemovedByDevice] += dropped_;
  count_rows_read(scan_.heap.relation, rows);
  from_device_ = true;
  return true;
}

bool MatchFeed::refill_from_host() {
  const std::vector<BlockNumber> blocks = segment_pages(segments_.front(), scan_.heap.blocks)
                                              .blocks(segments_.front() * kSegmentBlocks);
  const size_t step = std::min(kHostStepPages, blocks.size() - host_pages_);
  PageReader reader(scan_.heap, std::span(blocks).subspan(host_pages_, step));
  while (const VisiblePage* page = reader.next()) {
    for (const OffsetNumber offset : page->offsets)
      append_match(matches_, page->block, offset, true);
    count_rows_read(scan_.heap.relation, page->offsets.size());
  }
  host_pages_ = (host_pages_ + step) % blocks.size();
  if (host_pages_ == 0) delivered_ = 1;
  from_device_ = false;
  return true;
}

bool MatchFeed::claim_up_to(size_t count) {
  if (segments_.size() < count) {
    if (const std::optional<SegmentNumber> segment = queue_.claim()) segments_.push_back(*segment);
  }
  return segments_.size() >= count;
}

void MatchFeed::redo() {
  if (!from_device_ || exhausted_) return;
  close_device();
  // Rows that are already in a group must not be seen again, so their segments' rechecks stand.
  if (scan_.plan.aggregates()) return;
  scan_.counters[Counter::RemovedByDevice] -= std::exchange(dropped_, 0);
  matches_.clear();
  delivered_ = 0;
}

void MatchFeed::close() {
  close_device();
  matches_.clear();
  exhausted_ = true;
}

void MatchFeed::close_device() {
  try {
    if (device_scan_) device_scan_->close();
  } catch (const DeviceError&) {
    // Only results that nobody wants were outstanding.
  }
  device_scan_.reset();
  submitted_ = 0;
}

void MatchFeed::give_up_on_device(const DeviceError& error) {
  if (device_scan_) device_scan_->free_memory();
  device_scan_.reset();
  if (scan_.plan.device_is_forced) throw error;
  scan_.device_has_failed = true;
  matches_.clear();
  delivered_ = submitted_ = 0;
  const Report& cause = error.report();
  pg::report(LOG,
             {cause.code,
              format_text("scan of \"{}\" continues without device {}: {}",
                          RelationGetRelationName(scan_.heap.relation), device_.id, cause.message),
              cause.detail});
}

}  // namespace offload
