#include <langinfo.h>
#include <cstring>

#include "pg/compat/versions.h"
#include "pg/lower/functions/text.h"

extern "C" {
#include <catalog/pg_collation.h>
#include <mb/pg_wchar.h>
#include <utils/lsyscache.h>
#include <utils/pg_locale.h>
}

namespace offload {
namespace {

// glibc compares with strcmp in a locale that has no collation rules, as C.UTF-8 has since 2.35.
bool has_no_sorting_rules([[maybe_unused]] Oid collation) {
#ifdef __GLIBC__
  if (!uses_libc(collation)) return false;
  const pg_locale_t locale = pg::call(pg_newlocale_from_collation, collation);
  const char* item = locale == nullptr ? nl_langinfo(_NL_COLLATE_NRULES)
                                       : nl_langinfo_l(_NL_COLLATE_NRULES, pg::libc_locale(locale));
  // This item is a number, in a union with the pointer.
  uint32_t rules = 0;
  std::memcpy(&rules, static_cast<const void*>(&item), sizeof(rules));
  return rules == 0;
#else
  return false;
#endif
}

void require_known(Oid collation) {
  if (collation != InvalidOid) return;
  throw Declined{"its operands have conflicting collations", "Choose one with COLLATE."};
}

}  // namespace

bool database_is_utf8() { return GetDatabaseEncoding() == PG_UTF8; }

bool uses_libc(Oid collation) { return pg::call(pg::provider_of, collation) == COLLPROVIDER_LIBC; }

bool has_ascii_case(Oid collation) {
  require_known(collation);
  return pg::call(pg::has_c_characters, collation);
}

bool sorts_by_bytes(Oid collation) {
  return collation != InvalidOid && pg::call(get_collation_isdeterministic, collation) &&
         (pg::call(pg::sorts_as_c, collation) || has_no_sorting_rules(collation));
}

void require_utf8() {
  if (database_is_utf8()) return;
  throw Declined{format_text("it works on characters, and the database's encoding is {}, not UTF8",
                             GetDatabaseEncodingName())};
}

void require_deterministic(Oid collation) {
  require_known(collation);
  if (!pg::call(get_collation_isdeterministic, collation)) {
    throw Declined{format_text("collation \"{}\" is nondeterministic",
                               pg::call(get_collation_name, collation)),
                   "To ignore case on the device, use lower() with a deterministic collation."};
  }
}

void require_bytewise_order(Oid collation) {
  require_deterministic(collation);
  if (sorts_by_bytes(collation)) return;
  throw Declined{format_text("collation \"{}\" sorts by the rules of a language",
                             pg::call(get_collation_name, collation)),
                 "If byte order will do, add COLLATE \"C\"."};
}

NodeId utf8_flag(Lowering& lowering) {
  if (pg_database_encoding_max_length() > 1) require_utf8();
  return lowering.graph().boolean(database_is_utf8());
}

}  // namespace offload
