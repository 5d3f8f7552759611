#include "pg/sources/row_fetcher.h"

#include "pg/compat/versions.h"

namespace offload {

Buffer pin_page(const HeapScan& scan, BlockNumber block) {
  const Buffer buffer =
      ReadBufferExtended(scan.relation, MAIN_FORKNUM, block, RBM_NORMAL, scan.ring);
  // Waits for any pruning that began before the pin. None can begin after it.
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  pg::check_snapshot_age(scan.snapshot, scan.relation, buffer);
  LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
  return buffer;
}

void point_at_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset,
                  TupleTableSlot* slot) {
  if (TTS_EMPTY(slot) || reinterpret_cast<BufferHeapTupleTableSlot*>(slot)->base.tuple != nullptr)
    ExecStoreAllNullTuple(slot);
  ItemPointerSet(&slot->tts_tid, block, offset);
  slot->tts_tableOid = RelationGetRelid(scan.relation);
}

}  // namespace offload
