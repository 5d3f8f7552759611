#pragma once

#include "pg/sources/column_reader.h"

namespace offload {

// The bytes of a text, varchar or char(n) attribute, decompressed and fetched from TOAST.
ColumnSource text_source(AttrNumber attribute);

}  // namespace offload
