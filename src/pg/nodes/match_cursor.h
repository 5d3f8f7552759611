#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "pg/nodes/match_feed.h"

namespace offload {

struct Match {
  BlockNumber block;
  OffsetNumber offset;
  bool needs_recheck;
  bool is_from_device;

  [[nodiscard]] uint64_t position() const { return uint64_t{block} << 16 | offset; }
};

// A position among a scan's matches, which moves in both directions.
class MatchCursor {
 public:
  // The processes of a parallel scan share a deal. A serial one makes its own.
  MatchCursor(const ScanContext& scan, std::optional<SegmentDeal> shared);

  std::optional<Match> next();
  // The next two functions are for the matches that follow one of next() on the same page. They
  // call nothing.
  bool has_more_at_hand();
  Match next_at_hand();
  std::optional<Match> previous();
  // An unsure argument has got its value: the matches that lie ahead are evaluated again.
  void redo();
  // The arguments have other values: the rows that did not match are evaluated again too.
  void start_over();

  void close();

 private:
  static constexpr uint64_t kPastEnd = UINT64_MAX;

  void open(SegmentNumber first, SegmentNumber end);
  std::optional<Match> take_from_feeds();
  Match take_from_group();
  [[nodiscard]] SegmentNumber current_segment() const;

  const ScanContext& scan_;
  std::vector<uint8_t> owners_;
  SegmentDeal deal_;
  std::deque<MatchFeed> feeds_;
  uint64_t position_ = 0;
  MatchGroup* group_ = nullptr;  // the group of the last match
  MatchFeed* feed_ = nullptr;    // the feed that has that group
  bool group_is_from_device_ = false;

  // Going backward: the matches of one segment that are still to come, and that segment.
  std::vector<Match> behind_;
  std::optional<SegmentNumber> behind_segment_;
};

}  // namespace offload
