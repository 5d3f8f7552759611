// Which transactions have written a page, and which ones a snapshot does not see.
#pragma once

#include <optional>

#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// This process's own transaction counts among the unseen writers.
UnseenWriters unseen_writers(Snapshot snapshot);

// Returns the newest transaction that has added or removed a row of the locked page, or 0 if none
// matters any more. Returns nothing if one of them has not ended for the snapshot. Raises
// PostgreSQL's errors.
std::optional<uint64_t> newest_writer(Page page, Snapshot snapshot, uint64_t snapshot_xmax);

}  // namespace offload
