// The word by which a join looks up a row. Values that are equal have equal words.
#pragma once

#include "pg/lower/lowering.h"

namespace offload {

// Both sides of an equality make their words in the same way.
enum class KeyForm : uint8_t { Integer, Boolean, Float, Decimal, Numeric, Text, Padded, Uuid };

// Empty if the device has no word for the operands of this hashable equality.
std::optional<KeyForm> key_form_for(const OpExpr* equality, Type left, Type right);

// Whether equal words mean equal values.
constexpr bool is_exact(KeyForm form) { return form <= KeyForm::Decimal; }

NodeId lower_key_word(Lowering& lowering, Expr* value, KeyForm form);

}  // namespace offload
