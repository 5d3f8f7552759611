#include "pg/lower/sort_keys.h"

#include <map>

#include "pg/compat/versions.h"
#include "pg/lower/functions/text.h"
#include "pg/lower/own_functions.h"

extern "C" {
#include <access/transam.h>
#include <catalog/namespace.h>
#include <catalog/pg_collation_d.h>
#include <catalog/pg_proc_d.h>
#include <lib/stringinfo.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/syscache.h>
#include <utils/varlena.h>
}

namespace offload {
namespace {

Oid sort_key_function() {
  const Oid argument = TEXTOID;
  const Oid function =
      GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("sort_key"),
                      PointerGetDatum(buildoidvector(&argument, 1)),
                      ObjectIdGetDatum(get_namespace_oid("offload", true)));
  return belongs_to_extension(function) && pg::may_execute(function, ACL_ID_PUBLIC) ? function
                                                                                    : InvalidOid;
}

// Returns the weights of all levels, as a C string.
char* weights_of(char* bytes, Oid collation) {
  if (pg::sorts_as_c(collation)) return bytes;
  const pg_locale_t locale = pg_newlocale_from_collation(collation);
  const bool is_libc = pg::provider_of(collation) == COLLPROVIDER_LIBC;
  const size_t size = strlen(bytes);
  for (size_t room = 8 * size + 16;;) {
    auto* weights = static_cast<char*>(palloc(room));
    const size_t needed = locale == nullptr ? strxfrm(weights, bytes, room)
                          : is_libc ? strxfrm_l(weights, bytes, room, pg::libc_locale(locale))
                                    : pg::icu_sort_key(weights, room, bytes, size, locale);
    if (needed < room) {
      weights[needed] = '\0';
      return weights;
    }
    room = needed + 1;
  }
}

// Six bits make a character, which keeps their order and is valid in every encoding.
void append_printable(StringInfo key, const char* weights) {
  uint32_t bits = 0;
  int count = 0;
  for (; *weights != '\0' && *weights != kSortKeySeparator; ++weights) {
    bits = bits << 8 | static_cast<uint8_t>(*weights);
    for (count += 8; count >= 6; count -= 6)
      appendStringInfoCharMacro(key, static_cast<char>('0' + (bits >> (count - 6) & 63)));
  }
  if (count > 0) appendStringInfoChar(key, static_cast<char>('0' + (bits << (6 - count) & 63)));
}

// ICU's quick comparison of Latin letters forgets that a collation has moved digits or signs behind
// them. Raises PostgreSQL's errors.
bool keys_follow_comparisons(Oid collation) {
  constexpr std::array kSamples{" ", "_", "-", ".", "(", "+", "^", "$", "1", "9", "a", "Z"};
  for (const char* left : kSamples) {
    for (const char* right : kSamples) {
      const char* low = weights_of(pstrdup(left), collation);
      const char* high = weights_of(pstrdup(right), collation);
      const size_t primary = std::min(strcspn(low, "\1"), strcspn(high, "\1"));
      if (memcmp(low, high, primary) < 0 && varstr_cmp(left, 1, right, 1, collation) >= 0)
        return false;
    }
  }
  return true;
}

}  // namespace

text* sort_key_of(const text* value, Oid collation) {
  char* bytes = text_to_cstring(value);
  StringInfoData key;
  initStringInfo(&key);
  append_printable(&key, weights_of(bytes, collation));
  appendStringInfoChar(&key, kSortKeySeparator);
  appendStringInfoString(&key, bytes);
  return cstring_to_text_with_len(key.data, key.len);
}

Expr* make_sort_key(Expr* text, Oid collation) {
  if (collation == InvalidOid || sorts_by_bytes(collation)) return nullptr;
  static std::map<Oid, bool> is_sound;
  if (!is_sound.contains(collation))
    is_sound[collation] = pg::call(keys_follow_comparisons, collation);
  const Oid function = pg::call(sort_key_function);
  if (function == InvalidOid || !is_sound[collation]) return nullptr;
  if (pg::call(getBaseType, pg::type_of(text)) == BPCHAROID)
    text = pg::make_call(F_TEXT_BPCHAR, TEXTOID, {text}, collation);
  Expr* call = pg::make_call(function, TEXTOID, {text}, collation);
  pg::as<FuncExpr>(call)->funccollid = C_COLLATION_OID;
  pg::as<FuncExpr>(call)->inputcollid = collation;
  return call;
}

bool is_sort_key(const Expr* expression) {
  return IsA(expression, FuncExpr) && is_sort_key_function(pg::as<FuncExpr>(expression)->funcid);
}

bool is_sort_key_function(Oid function) {
  return function >= FirstGenbkiObjectId && function == pg::call(sort_key_function);
}

}  // namespace offload
