#include "heap/row_fetcher.h"

#include "postgres/versions.h"

namespace offload {
namespace {

Buffer pin_page(const HeapScan& scan, BlockNumber block) {
  const Buffer buffer =
      ReadBufferExtended(scan.relation, MAIN_FORKNUM, block, RBM_NORMAL, scan.ring);
  // Waits for any pruning that began before the pin. None can begin after it.
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  pg::check_snapshot_age(scan.snapshot, scan.relation, buffer);
  LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
  return buffer;
}

}  // namespace

void fetch_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset, TupleTableSlot* slot) {
  auto* heap_slot = reinterpret_cast<BufferHeapTupleTableSlot*>(slot);
  const bool is_pinned = heap_slot->buffer != InvalidBuffer &&
                         ItemPointerGetBlockNumberNoCheck(&slot->tts_tid) == block;
  const Buffer buffer = is_pinned ? heap_slot->buffer : pin_page(scan, block);
  Page page = BufferGetPage(buffer);
  if (offset < FirstOffsetNumber || offset > PageGetMaxOffsetNumber(page) ||
      !ItemIdIsNormal(PageGetItemId(page, offset))) {
    elog(ERROR, "offloaded scan of \"%s\" found no tuple at (%u,%u)",
         RelationGetRelationName(scan.relation), block, offset);
  }
  HeapTuple tuple = &heap_slot->base.tupdata;
  tuple->t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, PageGetItemId(page, offset)));
  tuple->t_len = ItemIdGetLength(PageGetItemId(page, offset));
  tuple->t_tableOid = RelationGetRelid(scan.relation);
  ItemPointerSet(&tuple->t_self, block, offset);
  if (is_pinned) {
    ExecStoreBufferHeapTuple(tuple, slot, buffer);
  } else {
    ExecStorePinnedBufferHeapTuple(tuple, slot, buffer);
  }
}

void point_at_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset,
                  TupleTableSlot* slot) {
  if (TTS_EMPTY(slot) || reinterpret_cast<BufferHeapTupleTableSlot*>(slot)->base.tuple != nullptr)
    ExecStoreAllNullTuple(slot);
  ItemPointerSet(&slot->tts_tid, block, offset);
  slot->tts_tableOid = RelationGetRelid(scan.relation);
}

}  // namespace offload
