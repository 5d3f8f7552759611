#include "pg/sources/page_writers.h"

#include <algorithm>

#include "pg/compat/border.h"

extern "C" {
#include <access/transam.h>
#include <access/xact.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// No id that is still in use is 2^31 from another.
uint64_t widened(TransactionId id, uint64_t near) {
  return near + static_cast<int32_t>(id - static_cast<TransactionId>(near));
}

}  // namespace

UnseenWriters unseen_writers(Snapshot snapshot) {
  UnseenWriters unseen{.xmax = widened(snapshot->xmax, pg::call(ReadNextFullTransactionId).value)};
  // A standby does not know which of the ids are those of subtransactions.
  std::vector<TransactionId> running(snapshot->xip, snapshot->xip + snapshot->xcnt);
  if (snapshot->takenDuringRecovery)
    running.assign(snapshot->subxip, snapshot->subxip + snapshot->subxcnt);
  running.push_back(GetTopTransactionIdIfAny());
  for (const TransactionId id : running) {
    if (TransactionIdIsNormal(id) && TransactionIdPrecedes(id, snapshot->xmax))
      unseen.running.push_back(widened(id, unseen.xmax));
  }
  std::ranges::sort(unseen.running);
  return unseen;
}

std::optional<uint64_t> newest_writer(Page page, Snapshot snapshot, uint64_t snapshot_xmax) {
  // On a standby the page's flag can be ahead of a running snapshot.
  if (PageIsAllVisible(page) && !snapshot->takenDuringRecovery) return 0;
  uint64_t newest = 0;
  TransactionId last = InvalidTransactionId;
  const auto has_ended = [&](TransactionId writer) {
    if (!TransactionIdIsNormal(writer) || std::exchange(last, writer) == writer) return true;
    newest = std::max(newest, widened(writer, snapshot_xmax));
    return !TransactionIdIsCurrentTransactionId(writer) && !XidInMVCCSnapshot(writer, snapshot);
  };
  const OffsetNumber end = PageGetMaxOffsetNumber(page);
  for (OffsetNumber offset = FirstOffsetNumber; offset <= end; ++offset) {
    ItemId item = PageGetItemId(page, offset);
    if (!ItemIdIsNormal(item)) continue;
    auto* tuple = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item));
    if (HeapTupleHeaderXminInvalid(tuple)) continue;
    const bool is_removed = (tuple->t_infomask & HEAP_XMAX_INVALID) == 0 &&
                            !HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask);
    if (!has_ended(HeapTupleHeaderGetXmin(tuple)) ||
        (is_removed && !has_ended(HeapTupleHeaderGetUpdateXid(tuple))))
      return std::nullopt;
  }
  return newest;
}

}  // namespace offload
