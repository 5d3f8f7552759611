// A text's sort key lets a device order texts by the rules of a language. It is the text's primary
// weights in its collation, then kSortKeySeparator, and then the text.
//
// Where the weights differ, their bytes sort as the texts do. Ties are left to PostgreSQL, since C
// libraries have got the later levels, of accents and case, wrong in strxfrm.
#pragma once

#include "pg/compat/expressions.h"

namespace offload {

// PostgreSQL compares the texts of fewer rows sooner than it makes keys for their whole table.
inline constexpr double kRowsForSortKeys = 4096;

// Raises PostgreSQL's errors.
text* sort_key_of(const text* value, Oid collation);

// Returns a call of offload.sort_key, or null if the collation needs none or cannot have one, or
// the database lacks the function.
Expr* make_sort_key(Expr* text, Oid collation);
bool is_sort_key(const Expr* expression);
bool is_sort_key_function(Oid function);

}  // namespace offload
