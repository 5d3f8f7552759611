// Finds in the WAL which pages of a table have other rows than before.
#pragma once

#include <functional>
#include <optional>

#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// Every change that a snapshot taken earlier can see lies before the result, which is where a
// record ends.
XLogRecPtr present_wal_position();

// Returns whether reading up to that position would have to wait for the disk.
bool needs_wal_flush(XLogRecPtr position);

// Both positions are ones that present_wal_position has returned. Returns nothing if some of that
// WAL is gone. Calls `check` now and then, which may throw.
std::optional<std::vector<PageChange>> read_wal_changes(Relation relation, XLogRecPtr after,
                                                        XLogRecPtr until,
                                                        const std::function<void()>& check);

}  // namespace offload
