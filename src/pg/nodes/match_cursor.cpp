#include "pg/nodes/match_cursor.h"

#include <bit>

#include "pg/nodes/segment_owners.h"

namespace offload {

MatchCursor::MatchCursor(const ScanContext& scan, std::optional<SegmentDeal> shared) : scan_(scan) {
  if (!shared && scan.plan.devices.size() > 1)
    owners_ = assign_segments(scan.plan, scan.heap, scan.lowered.columns);
  deal_ = shared.value_or(SegmentDeal{owners_});
}

std::optional<Match> MatchCursor::next() {
  if (feeds_.empty()) {
    behind_segment_.reset();
    open(current_segment(), segment_count(scan_.heap.blocks));
  }
  std::optional<Match> match = take_from_feeds();
  while (match && match->position() <= position_) match = take_from_feeds();
  position_ = match ? match->position() : kPastEnd;
  return match;
}

bool MatchCursor::has_more_at_hand() {
  if (group_ != nullptr && group_->tuples == 0)
    group_ = feed_->next_on_page(static_cast<OffsetNumber>(position_));
  return group_ != nullptr;
}

Match MatchCursor::next_at_hand() {
  const Match match = take_from_group();
  position_ = match.position();
  return match;
}

std::optional<Match> MatchCursor::previous() {
  if (!behind_segment_) {
    behind_.clear();
    behind_segment_ = std::min(current_segment() + 1, segment_count(scan_.heap.blocks));
  }
  close();
  while (behind_.empty()) {
    if (*behind_segment_ == 0) {
      position_ = 0;
      return std::nullopt;
    }
    --*behind_segment_;
    open(*behind_segment_, *behind_segment_ + 1);
    while (const std::optional<Match> match = take_from_feeds()) {
      if (match->position() < position_) behind_.push_back(*match);
    }
    close();
  }
  const Match match = behind_.back();
  behind_.pop_back();
  position_ = match.position();
  return match;
}

void MatchCursor::redo() {
  group_ = nullptr;
  behind_segment_.reset();
  for (MatchFeed& feed : feeds_) feed.redo();
}

void MatchCursor::start_over() {
  behind_segment_.reset();
  close();
}

void MatchCursor::close() {
  group_ = nullptr;
  for (MatchFeed& feed : feeds_) feed.close();
  feeds_.clear();
}

void MatchCursor::open(SegmentNumber first, SegmentNumber end) {
  const auto start_of = [&](SegmentNumber segment) -> BlockNumber {
    return std::min<uint64_t>(uint64_t{segment} * kSegmentBlocks, scan_.heap.blocks);
  };
  for (size_t device = 0; device < scan_.plan.devices.size(); ++device)
    feeds_.emplace_back(scan_, device, deal_, PageRun{start_of(first), start_of(end)});
}

std::optional<Match> MatchCursor::take_from_feeds() {
  group_ = nullptr;
  for (MatchFeed& feed : feeds_) {
    MatchGroup* group = feed.front();
    if (group != nullptr && (group_ == nullptr || group->block < group_->block)) {
      group_ = group;
      feed_ = &feed;
      group_is_from_device_ = feed.front_is_from_device();
    }
  }
  return group_ != nullptr ? std::optional(take_from_group()) : std::nullopt;
}

Match MatchCursor::take_from_group() {
  const int bit = std::countr_zero(group_->tuples);
  group_->tuples &= group_->tuples - 1;
  return {group_->block, static_cast<OffsetNumber>(group_->first_offset + bit),
          (group_->rechecks >> bit & 1) != 0, group_is_from_device_};
}

SegmentNumber MatchCursor::current_segment() const {
  return position_ == kPastEnd ? segment_count(scan_.heap.blocks)
                               : (position_ >> 16) / kSegmentBlocks;
}

}  // namespace offload
