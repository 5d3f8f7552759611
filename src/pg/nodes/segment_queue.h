#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "columns/page_set.h"

namespace offload {

// How far one device's segments have been handed out.
struct alignas(uint64_t) Turn {
  SegmentNumber segment = 0;  // the first segment that nobody has begun
  BlockNumber page = 0;       // the next page of a segment that goes out in runs, or 0 if none does
};
static_assert(std::atomic<Turn>::is_always_lock_free, "it is shared between processes");

// How a scan's segments are dealt out.
struct SegmentDeal {
  // Each segment's device; see assign_segments. The first device has any segments that are missing.
  std::span<const uint8_t> owners;
  std::atomic<Turn>* shared_turns = nullptr;  // a turn for each device, in a parallel scan
};

struct PageRun {
  BlockNumber first = 0;
  BlockNumber end = 0;

  [[nodiscard]] bool empty() const { return first == end; }
};

// Hands out one device's pages, each to one process, and to each process in ascending order.
//
// The device takes whole segments. The host takes runs as short as a sequential scan's, or one
// process would still have most of a segment to do when the others have finished.
class SegmentQueue {
 public:
  // `pages` starts with a segment.
  SegmentQueue(PageRun pages, SegmentDeal deal, uint8_t device);

  [[nodiscard]] bool has_segments() const { return next_own(turn().load().segment).has_value(); }
  std::optional<SegmentNumber> claim_segment();

  // Returns an empty run at the end.
  PageRun claim_run();
  // Returns whether the segment of this process's last run has more. The process must then claim
  // another run, since the others may all have gone on to the device.
  [[nodiscard]] bool owes_run() const;

  [[nodiscard]] PageRun pages_of(SegmentNumber segment) const;

 private:
  [[nodiscard]] std::atomic<Turn>& turn() const;
  [[nodiscard]] std::optional<SegmentNumber> next_own(SegmentNumber from) const;

  BlockNumber blocks_;
  SegmentDeal deal_;
  uint8_t device_;
  mutable std::atomic<Turn> serial_turn_;
  BlockNumber reached_ = 0;  // the end of this process's last claim
};

}  // namespace offload
