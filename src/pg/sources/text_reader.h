#pragma once

#include "pg/sources/column_reader.h"

namespace offload {

// A longer value would hold up its whole work-group, so it is left to PostgreSQL.
inline constexpr size_t kMaxTextBytes = size_t{256} << 10;

// The bytes of a text, varchar or char(n) attribute, decompressed and fetched from TOAST.
ColumnSource text_source(AttrNumber attribute);

}  // namespace offload
