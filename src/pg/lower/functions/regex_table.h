// The table that kernels/functions/regex.cl searches with.
#pragma once

#include <cstddef>
#include <span>

#include "pg/compat/base.h"

namespace offload {

inline constexpr size_t kMaxRegexBytes = 8192;

// The table is valid until the next call. Throws Declined for a pattern that is invalid or past a
// limit. Either outcome is remembered, since a query asks at planning and again whenever a scan
// starts.
std::span<const std::byte> regex_table(Datum pattern, int flags, Oid collation);

}  // namespace offload
