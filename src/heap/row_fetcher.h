// These raise PostgreSQL's errors, so that one pg::call can serve a page of rows.
#pragma once

#include "heap/page_reader.h"

extern "C" {
#include <executor/tuptable.h>
}

namespace offload {

// Puts a tuple that the scan's snapshot is known to see into a buffer-heap slot. Such a tuple
// cannot be pruned, so it is still at its line pointer however long ago its page was read.
void fetch_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset, TupleTableSlot* slot);

// Makes the slot stand for a tuple whose columns nobody reads. WHERE CURRENT OF reads its position.
void point_at_row(const HeapScan& scan, BlockNumber block, OffsetNumber offset,
                  TupleTableSlot* slot);

}  // namespace offload
