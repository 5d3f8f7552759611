#pragma once

#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// Which of a row group's `pages` still have the LSN that they had when it was made.
PageSet unchanged_pages(const HeapScan& scan, BlockNumber first_block,
                        const RowGroupContents& row_group, const PageSet& pages);

}  // namespace offload
