// What the rules of functions on text share: when the device's bytes give PostgreSQL's answer.
#pragma once

#include "pg/lower/functions/case_map.h"
#include "pg/lower/registry.h"

namespace offload {

// A kernel may read an argument for every row, so a longer one is left to PostgreSQL.
inline constexpr size_t kMaxTextArgumentBytes = 4096;

inline bool is_text(Oid type) { return has_sql_type(type) && sql_type(type).device_type == kText; }

bool database_is_utf8();
// Returns whether the collation is libc's, as opposed to ICU's or one of PostgreSQL's own tables.
bool uses_libc(Oid collation);
// Returns whether only ASCII letters have a case under the collation.
bool has_ascii_case(Oid collation);

bool sorts_by_bytes(Oid collation);

// Each require_ function throws Declined unless its requirement holds.

void require_utf8();
// Requires that texts are equal only if their bytes are.
void require_deterministic(Oid collation);
// Requires that texts sort as their bytes do.
void require_bytewise_order(Oid collation);

// Returns the flag for a kernel function that counts characters: true in UTF-8, and false where
// each is one byte. Throws Declined in any other encoding.
NodeId utf8_flag(Lowering& lowering);

NodeId change_case(Lowering& lowering, NodeId text, LetterCase wanted, Oid collation);

// Returns whether the text may have been through lower() or upper() in a language's rules.
bool may_have_case_map(const Graph& graph, NodeId text);

// A char(n) value without its trailing spaces, which its comparisons ignore.
NodeId lower_unpadded(Lowering& lowering, Expr* expression);

}  // namespace offload
