#include "pg/compat/result_set.h"
#include "pg/lower/registry.h"

namespace offload {

OFFLOAD_SQL_FUNCTION(offload_list_functions) {
  pg::enter([&] {
    pg::ResultSet rows(fcinfo);
    for (const Family& family : families()) {
      for (const Function& function : family.functions)
        rows.add({std::string(family.title), function.oid});
    }
  });
  PG_RETURN_VOID();
}

}  // namespace offload
