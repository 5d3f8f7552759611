#include "pg/nodes/match_feed.h"

#include <numeric>

#include "pg/client/server.h"
#include "pg/nodes/delivery.h"
#include "pg/compat/border.h"

extern "C" {
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// Few enough to be still in the ring of buffers when their rows are fetched.
constexpr BlockNumber kHostStepPages = 16;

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

MatchGroup* MatchFeed::next_on_page(OffsetNumber offset) {
  if (next_match_ + 1 == matches_.size()) return nullptr;
  MatchGroup& next = matches_[next_match_ + 1];
  if (next.block != matches_[next_match_].block || next.first_offset <= offset || next.tuples == 0)
    return nullptr;
  ++next_match_;
  return &next;
}

bool MatchFeed::refill() {
  pg::check_for_interrupts();
  segments_.erase(segments_.begin(), segments_.begin() + delivered_);
  submitted_ -= std::min(submitted_, delivered_);
  delivered_ = next_match_ = dropped_ = 0;
  matches_.clear();
  if (tries_device_now()) {
    try {
      if (device_is_ready()) {
        if (!claim_up_to(1)) return false;
        if (refill_from_device()) return true;
      }
    } catch (const DeviceError& error) {
      give_up_on_device(error);
    }
    // Asking costs a round trip.
    pages_before_retry_ = kSegmentBlocks;
  }
  if (on_host_.empty()) on_host_ = claim_for_host();
  if (on_host_.empty()) return false;
  refill_from_host();
  return true;
}

bool MatchFeed::tries_device_now() const {
  return on_host_.empty() && pages_before_retry_ == 0 && !queue_.owes_run() &&
         (!segments_.empty() || queue_.has_segments());
}

bool MatchFeed::is_on_device() {
  try {
    return device_is_ready();
  } catch (const DeviceError& error) {
    give_up_on_device(error);
    return false;
  }
}

bool MatchFeed::device_is_ready() {
  if (scan_.device_has_failed || !IsMVCCSnapshot(scan_.heap.snapshot)) return false;
  // A join's inner side, when PostgreSQL reads it, may have no work for a kernel.
  if (!scan_.only_fills_cache && scan_.lowered.pipeline.conditions.empty() &&
      scan_.consumers.empty())
    return false;
  if (!device_scan_) {
    auto connection =
        connect_to_server(scan_.plan.device_is_forced ? Patience::Wait : Patience::None);
    if (!connection) return false;
    device_scan_ = std::make_unique<DeviceScan>(scan_, device_, std::move(connection), setbacks_);
  }
  return device_scan_->is_ready();
}

// Returns false if the first segment is to be evaluated without the device.
bool MatchFeed::refill_from_device() {
  JobPipe& jobs = device_scan_->jobs();
  Delivery delivery;
  size_t segments = 0;
  for (bool is_complete = false; !is_complete;) {
    while (jobs.wants_more() && claim_up_to(submitted_ + 1)) {
      do {
        device_scan_->add_segment(segments_[submitted_++]);
      } while (claim_up_to(submitted_ + 1) && !jobs.has_enough());
      if (segments_.size() > submitted_) {
        jobs.send();
      } else {
        jobs.send_last(scan_.is_sole_source && !has_delivered_ && scan_.plan.devices.size() == 1);
      }
    }
    JobPipe::Finished job = jobs.take();
    // The texts of two jobs' rows cannot share a heap.
    if (!job.result.heap.empty() && !delivery.result.words.empty()) job.result.is_too_large = true;
    if (job.result.is_too_large) return retry_smaller();
    is_complete = job.ends_segment && !job.result.holds_groups;
    segments += job.segments;
    delivery.add(std::move(job.result));
  }
  const ScanContext* table = &scan_;
  dropped_ = delivery.hand_over({&table, 1});
  matches_ = std::move(delivery.result.matches);
  delivered_ = segments;
  from_device_ = has_delivered_ = true;
  return true;
}

bool MatchFeed::retry_smaller() {
  close_device();
  for (Consumer* consumer : scan_.consumers) consumer->lose_jobs();
  if (setbacks_ == JobSizing::kMaxSetbacks) return false;
  ++setbacks_;
  return device_is_ready() && refill_from_device();
}

PageRun MatchFeed::claim_for_host() {
  if (segments_.empty()) return queue_.claim_run();
  const PageRun pages = queue_.pages_of(segments_.front());
  segments_.pop_front();
  return pages;
}

void MatchFeed::refill_from_host() {
  const BlockNumber step = std::min(kHostStepPages, on_host_.end - on_host_.first);
  std::array<BlockNumber, kHostStepPages> blocks{};
  std::iota(blocks.begin(), blocks.end(), on_host_.first);
  PageReader reader(scan_.heap, std::span(blocks).first(step));
  while (const VisiblePage* page = reader.next()) {
    append_rechecks(matches_, page->block, page->offsets);
    count_rows_read(scan_.heap.relation, page->offsets.size());
  }
  on_host_.first += step;
  pages_before_retry_ -= std::min(pages_before_retry_, step);
  from_device_ = false;
  has_delivered_ = true;
}

bool MatchFeed::claim_up_to(size_t count) {
  if (segments_.size() < count) {
    if (const std::optional<SegmentNumber> segment = queue_.claim_segment())
      segments_.push_back(*segment);
  }
  return segments_.size() >= count;
}

void MatchFeed::redo() {
  // A join's table keeps the rows of the jobs that are under way.
  if (!from_device_ || exhausted_ || scan_.fills_join_table()) return;
  close_device();
  // Rows that a consumer has must not be seen again, so their segments' rechecks stand.
  if (!scan_.consumers.empty()) return;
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
  for (Consumer* consumer : scan_.consumers) consumer->lose_jobs();
  matches_.clear();
  delivered_ = submitted_ = 0;
  log_fallback(format_text("scan of \"{}\" continues without device {}",
                           RelationGetRelationName(scan_.heap.relation), device_.id),
               error);
}

}  // namespace offload
