#include "pg/compat/result_set.h"
#include "pg/lower/sort_keys.h"

namespace offload {

OFFLOAD_SQL_FUNCTION(offload_sort_key) {
  if (PG_GET_COLLATION() == InvalidOid) {
    ereport(ERROR, errcode(ERRCODE_INDETERMINATE_COLLATION),
            errmsg("could not determine which collation to use for a sort key"),
            errhint("Use the COLLATE clause to set the collation explicitly."));
  }
  PG_RETURN_TEXT_P(sort_key_of(PG_GETARG_TEXT_PP(0), PG_GET_COLLATION()));
}

}  // namespace offload
