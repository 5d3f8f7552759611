#pragma once

#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// Which of a piece's `pages` still have the LSN that they had when it was made.
PageSet unchanged_pages(const HeapScan& scan, BlockNumber first_block, const PieceContents& piece,
                        const PageSet& pages);

}  // namespace offload
