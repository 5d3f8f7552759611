// PostgreSQL 18 split commands/explain.h in three.
#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <commands/explain.h>
#if PG_VERSION_NUM >= 180000
#include <commands/explain_format.h>
#include <commands/explain_state.h>
#endif
}
