// When a table's columns may be resident, and under which names.
#pragma once

#include <vector>

#include "pg/sources/column_reader.h"
#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// Why the cache may be neither read nor filled for this table now, as a lower-case clause, or null.
const char* why_not_cacheable(Relation relation);
bool may_use_cache(Relation relation, const std::vector<ColumnSource>& columns);

// Whether a set bit with an unmoved map LSN is enough, or each page must be visited too.
bool map_alone_is_enough(const HeapScan& scan);

// The attributes from which a resident column was made.
std::vector<AttrNumber> attributes_behind(const ColumnKey& key);

std::string file_of(Relation relation);

// With CachedTable::use left at 0.
CachedTable describe_table(const HeapScan& scan, const std::vector<ColumnSource>& columns);

}  // namespace offload
