#pragma once

#include "pg/compat/base.h"

extern "C" {
#include <catalog/dependency.h>
#include <catalog/pg_proc_d.h>
#include <commands/extension.h>
}

namespace offload {

// Raises PostgreSQL's errors.
inline bool belongs_to_extension(Oid function) {
  return function != InvalidOid && getExtensionOfObject(ProcedureRelationId, function) ==
                                       get_extension_oid("pg_offload", false);
}

}  // namespace offload
