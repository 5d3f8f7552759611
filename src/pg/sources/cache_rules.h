// When a table's columns may be resident, and under which names.
#pragma once

#include <vector>

#include "pg/sources/column_reader.h"
#include "pg/sources/page_reader.h"
#include "protocol/residency_messages.h"

namespace offload {

// Returns why the cache may be neither read nor filled for this table now, as a lower-case clause,
// or null.
const char* why_not_cacheable(Relation relation);
bool may_use_cache(Relation relation, const std::vector<ColumnSource>& columns);

// The attributes from which a resident column was made.
std::vector<AttrNumber> attributes_behind(const ColumnKey& key);

std::string file_of(Relation relation);

// Returns the expression of a host column, or null. It may raise an error.
Expr* expression_behind(const ColumnKey& key);

// The description leaves out the use and the WAL position.
CachedTable describe_table(const HeapScan& scan, const std::vector<ColumnSource>& columns);

}  // namespace offload
