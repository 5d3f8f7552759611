// Include this file before any other PostgreSQL header, and those inside extern "C".
#pragma once

// The headers below come first because postgres.h turns names that they use, such as snprintf and
// gettext, into macros.
#include <locale>
#include <string>

#include "common/format.h"

extern "C" {
#include <postgres.h>

#include <catalog/pg_type_d.h>
#include <fmgr.h>
#include <miscadmin.h>
#if PG_VERSION_NUM >= 160000
#include <varatt.h>
#endif
#include <nodes/pg_list.h>
}

namespace offload::pg {

// From PostgreSQL 19 on, DatumGetPointer returns a pointer to void.
inline char* bytes_at(Datum value) { return static_cast<char*>(DatumGetPointer(value)); }

}  // namespace offload::pg

// PostgreSQL 15 expects a library to export every symbol.
#define OFFLOAD_EXPORT extern "C" __attribute__((visibility("default")))
