#pragma once

#include "pg/sources/column_reader.h"
#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// Returns the sources that make the columns with those keys. It leaves out one whose attribute has
// changed, and one that only a query can make, since it may run a user's function.
std::vector<ColumnSource> sources_with_keys(const HeapScan& heap,
                                            const std::vector<ColumnKey>& keys);

}  // namespace offload
