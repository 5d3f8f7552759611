// What the rules for jsonb share, and the cast that is not a function call.
#pragma once

#include <optional>

#include "pg/lower/registry.h"
#include "pg/sources/json_reader.h"

namespace offload {

// A path is part of a column's name, which these limits keep short.
inline constexpr size_t kMaxJsonKeyBytes = 256;
inline constexpr size_t kMaxJsonSteps = 32;

// Throws Declined for a key that is too long.
std::string json_key(std::string_view key);

// The field that an expression of type jsonb denotes. Throws Declined unless it is a column, or a
// chain of -> and #> with constants on a column.
JsonField json_field(Lowering& lowering, Expr* expression);

// The field that a call of ->, ->>, #> or #>> takes.
JsonField json_field(Lowering& lowering, Oid function, const std::vector<Expr*>& arguments);

// The field whose text an expression is, if it is a call of ->> or #>>.
std::optional<JsonField> json_text_field(Lowering& lowering, Expr* expression);

// The rule for the casts of jsonb.
NodeId cast_json_value(Lowering& lowering, const Call& call);

// Returns nothing unless `cast` casts the result of ->> or #>> to a number or a boolean.
std::optional<NodeId> lower_json_text_cast(Lowering& lowering, const CoerceViaIO* cast);

}  // namespace offload
