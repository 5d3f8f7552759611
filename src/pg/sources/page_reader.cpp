#include "pg/sources/page_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/stopwatch.h"
#include "pg/compat/border.h"
#include "pg/compat/versions.h"
#include "pg/sources/page_writers.h"

extern "C" {
#include <access/heapam.h>
#include <access/visibilitymap.h>
#include <executor/instrument.h>
#include <storage/predicate.h>
}

namespace offload {
namespace {

// A read that takes this long came from storage and not from the operating system's cache.
constexpr uint64_t kDiskReadNs = 100'000;
constexpr size_t kReadAheadBlocks = 64;
constexpr int kNearbyBuffers = 32;

// The committed transaction that wrote a tuple which nobody has deleted or locked, else none. A
// snapshot sees all of one writer's such tuples or none, and neighbours tend to have the same.
TransactionId settled_writer(HeapTupleHeader tuple) {
  constexpr uint16 kSettled = HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID;
  return (tuple->t_infomask & kSettled) == kSettled ? HeapTupleHeaderGetXmin(tuple)
                                                    : InvalidTransactionId;
}

// The tags are read without a lock, so the result is only a guess.
Buffer find_after(Buffer last, BlockNumber block) {
  for (Buffer buffer = last + 1; buffer <= std::min(NBuffers, last + kNearbyBuffers); ++buffer) {
    if (GetBufferDescriptor(buffer - 1)->tag.blockNum == block) return buffer;
  }
  return InvalidBuffer;
}

// Passes over a buffer whose usage count would not end up as after an ordinary read, so that shared
// buffers keep the same pages. An ordinary read with a ring raises the count only from 0.
bool pin_if_it_holds(const HeapScan& scan, BlockNumber block, Buffer buffer) {
  const unsigned settled_count =
      scan.ring != nullptr && !pg::kRecentReadsCountAsUse ? 1 : BM_MAX_USAGE_COUNT;
  if (BUF_STATE_GET_USAGECOUNT(GetBufferDescriptor(buffer - 1)->state.value) < settled_count ||
      !ReadRecentBuffer(pg::file_locator(scan.relation), MAIN_FORKNUM, block, buffer))
    return false;
  pgstat_count_buffer_read(scan.relation);
  pgstat_count_buffer_hit(scan.relation);
  return true;
}

}  // namespace

HeapScan HeapScan::begin(Relation relation, Snapshot snapshot) {
  pg::call(PredicateLockRelation, relation, snapshot);
  HeapScan scan = for_looking(relation);
  scan.snapshot = snapshot;
  if (!RelationUsesLocalBuffers(relation) && scan.blocks > static_cast<BlockNumber>(NBuffers) / 4) {
    scan.ring = pg::call(GetAccessStrategy, BAS_BULKREAD);
  }
  return scan;
}

HeapScan HeapScan::for_looking(Relation relation) {
  return {relation, nullptr, pg::call(RelationGetNumberOfBlocksInFork, relation, MAIN_FORKNUM)};
}

PageReader::~PageReader() {
  if (current_ != InvalidBuffer) ReleaseBuffer(current_);
  if (upcoming_ != InvalidBuffer) ReleaseBuffer(upcoming_);
  if (map_ != InvalidBuffer) ReleaseBuffer(map_);
}

const VisiblePage* PageReader::next() {
  if (index_ == blocks_.size()) return nullptr;
  pg::call([this] { read_next(); });
  return &page_;
}

// A process that reads pages in order gets buffers in order, between those that others take
// meanwhile. To look among the next few is far cheaper than a search of the buffer table.
Buffer PageReader::pin(size_t index) {
  Buffer buffer = is_in_order_ ? find_after(last_, blocks_[index]) : InvalidBuffer;
  if (buffer == InvalidBuffer || !pin_if_it_holds(scan_, blocks_[index], buffer))
    buffer = read(index);
  is_in_order_ = !BufferIsLocal(buffer) && buffer > last_ && buffer - last_ <= kNearbyBuffers;
  return last_ = buffer;
}

// Asking for read-ahead costs a system call a page, so it starts only once a read was slow.
Buffer PageReader::read(size_t index) {
  if (reads_from_disk_) {
    const size_t horizon = std::min(blocks_.size(), index + kReadAheadBlocks);
    for (prefetched_ = std::max(prefetched_, index + 1); prefetched_ < horizon; ++prefetched_) {
      PrefetchBuffer(scan_.relation, MAIN_FORKNUM, blocks_[prefetched_]);
    }
  }
  const int64 reads_before = pgBufferUsage.shared_blks_read;
  std::optional<Stopwatch> read;
  if (has_missed_) read.emplace();
  const Buffer buffer =
      ReadBufferExtended(scan_.relation, MAIN_FORKNUM, blocks_[index], RBM_NORMAL, scan_.ring);
  has_missed_ = pgBufferUsage.shared_blks_read != reads_before;
  if (has_missed_ && read && read->nanoseconds() > kDiskReadNs)
    reads_from_disk_ = effective_io_concurrency > 0;
  return buffer;
}

void PageReader::read_next() {
  CHECK_FOR_INTERRUPTS();
  if (current_ != InvalidBuffer) ReleaseBuffer(std::exchange(current_, InvalidBuffer));
  // The buffer is in no member variable while it is locked: after an error, the abort must unlock
  // it before it unpins it.
  const Buffer buffer = index_ == 0 ? pin(0) : std::exchange(upcoming_, InvalidBuffer);
  const BlockNumber block = blocks_[index_++];
  if (index_ < blocks_.size()) upcoming_ = pin(index_);

  // A page that stays is not read again, and pruning it would leave WAL for the next scan to read.
  if (stamping_xmax_ == 0) pg::prune_page(scan_.relation, buffer, &map_);
  // Pins the map page now, so that no read waits under the lock.
  if (stamping_xmax_ != 0 && map_ == InvalidBuffer)
    visibilitymap_get_status(scan_.relation, block, &map_);
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  const size_t visible = find_visible(buffer, block);
  const PageStamp stamp = stamping_xmax_ != 0 ? stamp_of(buffer, block) : PageStamp{};
  LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

  current_ = buffer;
  page_ = {block, BufferGetPage(buffer), std::span(offsets_).first(visible), stamp,
           BufferGetPage(upcoming_ != InvalidBuffer ? upcoming_ : buffer)};
}

PageStamp PageReader::stamp_of(Buffer buffer, BlockNumber block) {
  Page page = BufferGetPage(buffer);
  // A writer clears the map's bit only if the page has its flag.
  if (!PageIsAllVisible(page) && VM_ALL_VISIBLE(scan_.relation, block, &map_)) return {};
  const std::optional<uint64_t> writer = newest_writer(page, scan_.snapshot, stamping_xmax_);
  return writer ? PageStamp{BufferGetLSNAtomic(buffer), *writer} : PageStamp{};
}

size_t PageReader::find_visible(Buffer buffer, BlockNumber block) {
  Page page = BufferGetPage(buffer);
  pg::check_snapshot_age(scan_.snapshot, scan_.relation, buffer);
  const OffsetNumber last = std::min<size_t>(PageGetMaxOffsetNumber(page), offsets_.size());
  size_t count = 0;

  // On a standby the page's flag can be ahead of a running snapshot.
  if (PageIsAllVisible(page) && !scan_.snapshot->takenDuringRecovery) {
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; ++offset) {
      offsets_[count] = offset;
      count += ItemIdIsNormal(PageGetItemId(page, offset)) ? 1 : 0;
    }
    return count;
  }

  const bool watch_conflicts =
      CheckForSerializableConflictOutNeeded(scan_.relation, scan_.snapshot);
  HeapTupleData tuple{.t_tableOid = RelationGetRelid(scan_.relation)};
  TransactionId visible_writer = InvalidTransactionId;
  for (OffsetNumber offset = FirstOffsetNumber; offset <= last; ++offset) {
    ItemId item = PageGetItemId(page, offset);
    if (!ItemIdIsNormal(item)) continue;
    tuple.t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item));
    const TransactionId writer =
        watch_conflicts ? InvalidTransactionId : settled_writer(tuple.t_data);
    if (writer != InvalidTransactionId && writer == visible_writer) {
      offsets_[count++] = offset;
      continue;
    }
    tuple.t_len = ItemIdGetLength(item);
    ItemPointerSet(&tuple.t_self, block, offset);
    const bool visible = HeapTupleSatisfiesVisibility(&tuple, scan_.snapshot, buffer);
    if (watch_conflicts) {
      HeapCheckForSerializableConflictOut(visible, scan_.relation, &tuple, buffer, scan_.snapshot);
    }
    if (!visible) continue;
    offsets_[count++] = offset;
    visible_writer = writer;
  }
  return count;
}

}  // namespace offload
