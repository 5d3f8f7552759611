// The last step of CREATE EXTENSION.
#include <algorithm>
#include <filesystem>
#include <vector>

#include "pg/client/server.h"
#include "pg/compat/nodes.h"
#include "pg/compat/result_set.h"

extern "C" {
#include <commands/dbcommands.h>
#include <executor/spi.h>
#include <utils/builtins.h>
#include <utils/guc.h>
#include <utils/varlena.h>
}

namespace offload {
namespace {

std::vector<char*> split_libraries(const char* setting) {
  List* names = NIL;
  pg::call([&] { SplitDirectoriesString(pstrdup(setting), ',', &names); });
  return pg::elements<char>(names);
}

std::vector<char*> libraries_in(const char* setting_name) {
  return split_libraries(pg::call(GetConfigOption, setting_name, false, false));
}

// An ALTER DATABASE that this connection ran itself is not yet among its own settings.
std::vector<char*> libraries_of_new_connections() {
  const char* stored = pg::call([] {
    MemoryContext caller = CurrentMemoryContext;
    SPI_connect();
    SPI_execute(
        "SELECT option_value FROM pg_db_role_setting, pg_options_to_table(setconfig), pg_database "
        "d "
        "WHERE setdatabase = d.oid AND datname = current_database() AND setrole = 0 "
        "AND option_name = 'session_preload_libraries'",
        true, 1);
    const char* value = SPI_processed == 0
                            ? nullptr
                            : MemoryContextStrdup(caller, SPI_getvalue(SPI_tuptable->vals[0],
                                                                       SPI_tuptable->tupdesc, 1));
    SPI_finish();
    return value;
  });
  return stored != nullptr ? split_libraries(stored) : libraries_in("session_preload_libraries");
}

bool includes_this_library(const std::vector<char*>& libraries) {
  return std::ranges::any_of(libraries, [](const char* name) {
    return std::filesystem::path(name).stem() == "pg_offload";
  });
}

void warn_unless_preloaded() {
  const std::vector<char*> libraries = libraries_of_new_connections();
  if (includes_this_library(libraries) ||
      includes_this_library(libraries_in("shared_preload_libraries")))
    return;
  std::string others;
  for (const char* name : libraries)
    others += format_text("{}, ", pg::call(quote_literal_cstr, name));
  const char* database = pg::call([] { return quote_identifier(get_database_name(MyDatabaseId)); });
  pg::report(WARNING,
             {"01000", "other connections will not load pg_offload", "",
              format_text("Run: ALTER DATABASE {} SET session_preload_libraries = {}'pg_offload';",
                          database, others)});
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_finish_install) {
  pg::enter([] {
    warn_unless_preloaded();
    // `auto` never waits for the server, so give it a head start on the first query.
    start_server(Patience::None);
  });
  PG_RETURN_VOID();
}

}  // namespace offload
