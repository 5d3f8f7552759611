// What the rules of functions on text share: when the device's bytes give PostgreSQL's answer.
#pragma once

#include "lowering/registry.h"

namespace offload {

bool database_is_utf8();

// Each of these throws Declined unless it holds.

void require_utf8();
// Texts are equal only if their bytes are.
void require_deterministic(Oid collation);
// Texts sort as their bytes do.
void require_bytewise_order(Oid collation);

// A char(n) value without its trailing spaces, which its comparisons ignore.
NodeId lower_unpadded(Lowering& lowering, Expr* expression);

}  // namespace offload
