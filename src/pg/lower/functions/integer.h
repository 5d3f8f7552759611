// Lowering for the types that the device holds as plain integers.
#pragma once

#include "pg/lower/registry.h"

namespace offload {

template <typename Stored>
NodeId integer_column(Lowering& lowering, const Var& variable) {
  const auto read = [](const char* value) -> int64_t {
    return *reinterpret_cast<const Stored*>(value);
  };
  return lowering.column(integer_source(variable.varattno, "value", read), kInteger);
}

NodeId integer_argument(Lowering& lowering, Expr* expression);

// The rule for comparing two values that are ordered as their integers are.
NodeId compare_integers(Lowering& lowering, const Call& call);

}  // namespace offload
