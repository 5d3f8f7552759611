// The device's two forms of numeric. Both keep the scale that PostgreSQL would display, on which
// sums and quotients depend. NaN, the infinities and whatever does not fit are unsure.
//
// A node of SQL type numeric can also be kBounded: an inexact float whose cast is put off until
// the value is rounded or compared.
#pragma once

#include <optional>

#include "pg/lower/registry.h"

namespace offload {

inline constexpr int kMaxDecimalScale = 18;

// A long that holds the number times 10^scale. Any kernel function that returns a long can make
// one.
constexpr Type decimal_type(int scale) { return {"decimal", false, scale}; }
constexpr bool is_decimal(Type type) { return type == decimal_type(type.scale); }

// A 128-bit mantissa, with the scale in the value.
inline constexpr Type kNumeric{"numeric"};
inline constexpr int kMaxNumericScale = 37;
// A kNumeric at that scale, in 256 bits.
inline constexpr Type kFixedNumeric{"fixed_numeric"};

// A kInteger node as a decimal with the same bits.
NodeId as_decimal(Graph& graph, NodeId integer, int scale = 0);

// Converts either form to kNumeric. Declines an inexact value.
NodeId widen(Graph& graph, NodeId value);

// The decimal of that scale that equals a numeric Datum, if there is one.
std::optional<int64_t> decimal_code(Datum value, int scale);

}  // namespace offload
