// The functions in this file raise PostgreSQL's errors, so that one pg::call can serve a page of
// rows.
#pragma once

#include "pg/sources/page_reader.h"

extern "C" {
#include <executor/tuptable.h>
}

namespace offload {

Buffer pin_page(const HeapScan& scan, BlockNumber block);

// Puts a tuple that the scan's snapshot is known to see into a buffer-heap slot. Such a tuple
// cannot be pruned, so it is still at its line pointer however long ago its page was read.
inline void fetch_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset,
                      TupleTableSlot* slot) {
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
  // Written in parts, the block's number could not be read whole without a stall.
  if (is_pinned) {
    tuple->t_self = slot->tts_tid;
    ItemPointerSetOffsetNumber(&tuple->t_self, offset);
    ExecStoreBufferHeapTuple(tuple, slot, buffer);
  } else {
    ItemPointerSet(&tuple->t_self, block, offset);
    ExecStorePinnedBufferHeapTuple(tuple, slot, buffer);
  }
}

// Makes the slot stand for a tuple whose columns nobody reads. WHERE CURRENT OF reads its position.
void point_at_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset,
                  TupleTableSlot* slot);

}  // namespace offload
