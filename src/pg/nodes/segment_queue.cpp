#include "pg/nodes/segment_queue.h"

namespace offload {
namespace {

// A large table has longer runs, which the operating system can read ahead.
constexpr BlockNumber kRunsInTable = 2048;
constexpr BlockNumber kLeastRunPages = 16;

}  // namespace

SegmentQueue::SegmentQueue(PageRun pages, SegmentDeal deal, uint8_t device)
    : blocks_(pages.end),
      deal_(deal),
      device_(device),
      serial_turn_(Turn{segment_count(pages.first)}) {}

std::optional<SegmentNumber> SegmentQueue::claim_segment() {
  for (Turn now = turn().load();;) {
    const std::optional<SegmentNumber> segment = next_own(now.segment);
    if (!segment) return std::nullopt;
    if (!turn().compare_exchange_weak(now, {*segment + 1, now.page})) continue;
    reached_ = pages_of(*segment).end;
    return segment;
  }
}

PageRun SegmentQueue::claim_run() {
  const BlockNumber length = std::max(kLeastRunPages, blocks_ / kRunsInTable);
  for (Turn now = turn().load();;) {
    // A process that comes back from the device may be past the segment that the others share.
    if (now.page != 0 && now.page < reached_) {
      const std::optional<SegmentNumber> segment = claim_segment();
      return segment ? pages_of(*segment) : PageRun{};
    }
    Turn next = now;
    if (now.page == 0) {
      const std::optional<SegmentNumber> segment = next_own(now.segment);
      if (!segment) return {};
      next = {*segment + 1, pages_of(*segment).first};
    }
    const BlockNumber left = pages_of(next.page / kSegmentBlocks).end - next.page;
    const PageRun run{next.page, next.page + std::min(length, left)};
    next.page = length < left ? run.end : 0;
    if (!turn().compare_exchange_weak(now, next)) continue;
    reached_ = run.end;
    return run;
  }
}

bool SegmentQueue::owes_run() const {
  const BlockNumber page = turn().load().page;
  return page != 0 && reached_ != 0 && page / kSegmentBlocks == (reached_ - 1) / kSegmentBlocks;
}

PageRun SegmentQueue::pages_of(SegmentNumber segment) const {
  const BlockNumber first = segment * kSegmentBlocks;
  return {first, first + std::min(kSegmentBlocks, blocks_ - first)};
}

std::atomic<Turn>& SegmentQueue::turn() const {
  return deal_.shared_turns != nullptr ? deal_.shared_turns[device_] : serial_turn_;
}

std::optional<SegmentNumber> SegmentQueue::next_own(SegmentNumber from) const {
  for (SegmentNumber segment = from; segment < segment_count(blocks_); ++segment) {
    if ((segment < deal_.owners.size() ? deal_.owners[segment] : 0) == device_) return segment;
  }
  return std::nullopt;
}

}  // namespace offload
