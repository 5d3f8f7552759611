// What a job leaves behind in the cache.
#pragma once

#include "protocol/messages.h"
#include "server/cache/residency.h"
#include "server/device/command_queue.h"

namespace offload {

void confirm_pages(Residency& residency, const TableUse& use, const RowGroupRows& rows,
                   const Confirmation& confirmation);

// Copies a streamed batch into the cache, if there is room. `extended` is the row group to which it
// adds columns, or null. The command queue's stream starts at `stream_begin` of the stream buffer.
void keep_batch(Residency& residency, const TableUse& use, const RowGroup* extended,
                CommandQueue& queue, Batch& batch, size_t stream_begin);

}  // namespace offload
