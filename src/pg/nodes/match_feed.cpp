#include "pg/nodes/match_feed.h"

#include <numeric>

#include "pg/client/server.h"
#include "pg/compat/border.h"

extern "C" {
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// A step's pages are few enough to be still in the ring of buffers when their rows are fetched.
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
        refill_from_device();
        return true;
      }
    } catch (const DeviceError& error) {
      give_up_on_device(error);
    }
    if (scan_.attempt != nullptr) scan_.attempt->give_up(Outcome::NotReady, kStillBuilding, false);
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

void MatchFeed::refill_from_device() {
  JobPipe& jobs = device_scan_->jobs();
  uint64_t rows = 0;
  for (bool is_complete = false; !is_complete;) {
    while (!(jobs.is_starting() && jobs.is_busy()) && jobs.wants_more() &&
           claim_up_to(submitted_ + 1)) {
      do {
        device_scan_->feeder().add_segment(segments_[submitted_++]);
      } while (claim_up_to(submitted_ + 1) && !jobs.has_enough());
      jobs.send();
    }
    const JobPipe::Finished job = jobs.take();
    is_complete = job.ends_segment;
    delivered_ += job.segments;
    matches_.insert(matches_.end(), job.result.matches.begin(), job.result.matches.end());
    rows += job.result.rows.empty() ? 0 : job.result.rows.front();
    scan_.counters[Counter::TransferNs] += job.result.transfer_ns;
    scan_.counters[Counter::KernelNs] += job.result.kernel_ns;
    scan_.counters[Counter::InterpretedNs] += job.result.tiers.interpreted_ns;
    scan_.counters[Counter::FusedNs] += job.result.tiers.fused_ns;
  }
  sort_matches(matches_);
  count_rows_read(scan_.heap.relation, rows);
  dropped_ = rows;
  for (const MatchGroup& group : matches_) dropped_ -= std::popcount(group.tuples);
  scan_.counters[Counter::RemovedByDevice] += dropped_;
  scan_.counters[Counter::Matched] += rows - dropped_;
  from_device_ = true;
}

PageRun MatchFeed::claim_for_host() {
  if (segments_.empty()) return queue_.claim_run();
  const PageRun pages = queue_.pages_of(segments_.front());
  segments_.pop_front();
  return pages;
}

void MatchFeed::refill_from_host() {
  const BlockNumber step = std::min(host_step_, on_host_.end - on_host_.first);
  host_step_ = std::min(2 * host_step_, kHostStepPages);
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
}

bool MatchFeed::claim_up_to(size_t count) {
  if (segments_.size() < count) {
    if (const std::optional<SegmentNumber> segment = queue_.claim_segment())
      segments_.push_back(*segment);
  }
  return segments_.size() >= count;
}

void MatchFeed::redo() {
  if (!from_device_ || exhausted_) return;
  close_device();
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
  if (device_scan_) device_scan_->feeder().free_memory();
  device_scan_.reset();
  if (scan_.plan.device_is_forced) throw error;
  scan_.device_has_failed = true;
  matches_.clear();
  delivered_ = submitted_ = 0;
  if (scan_.attempt != nullptr)
    scan_.attempt->give_up(outcome_of(error), error.report().message, false);
  if (outcome_of(error) == Outcome::Dropped) return;
  log_fallback(format_text("scan of \"{}\" continues without device {}",
                           RelationGetRelationName(scan_.heap.relation), device_.id),
               error);
}

}  // namespace offload
