// What a job leaves behind in the cache.
#pragma once

#include "protocol/messages.h"
#include "server/cache/residency.h"
#include "server/device/lane.h"

namespace offload {

void confirm_pages(Residency& residency, const TableUse& use, const PieceRows& rows,
                   const Confirmation& confirmation);

// Copies a streamed batch into the cache, if there is room. `extended` is the piece to which it
// adds columns, or null. The lane's stream starts at `stream_begin` of the stream buffer.
void keep_batch(Residency& residency, const TableUse& use, const Piece* extended, Lane& lane,
                Batch& batch, size_t stream_begin);

}  // namespace offload
