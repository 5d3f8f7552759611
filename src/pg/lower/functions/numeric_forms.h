// Which form a numeric takes, and moving between forms and scales.
//
// A decimal is many times faster, but a row that overflows it is rechecked. So it is chosen where
// ordinary data leaves room to spare.
#pragma once

#include "pg/lower/functions/numeric.h"

namespace offload {

// With this many places or fewer, such as money has, a decimal holds any likely value, and so does
// the product of two.
inline constexpr int kFewPlaces = 4;

// The limits of numeric(precision, places).
struct NumericTypmod {
  int precision;
  int places;  // the places are negative where the type rounds before the point

  static std::optional<NumericTypmod> of(int32 typmod);

  [[nodiscard]] int scale() const { return std::max(places, 0); }
  [[nodiscard]] int mantissa_digits() const { return precision + scale() - places; }
  [[nodiscard]] bool suits_decimal() const;
};

SqlType numeric_type();

// A literal, for an exponent up to kMaxDecimalScale.
NodeId power_of_ten(Graph& graph, int exponent);

// Returns whether the value is a decimal with room for the zeros that would give it that scale.
bool can_raise_scale(Type type, int scale);
NodeId raise_scale(Graph& graph, NodeId decimal, int scale);

// Converts a value of either form, which is known to have that scale, to a decimal.
NodeId narrow(Graph& graph, NodeId value, int scale);

// Casts a float to numeric, through as many significant digits as PostgreSQL prints for the cast.
NodeId numeric_of_float(Graph& graph, NodeId value, int digits);

// Applies a step function that gives a known scale. The result for an inexact value is exact where
// both ends of its bound give the same.
NodeId apply_steps(Graph& graph, NodeId value, const std::function<NodeId(NodeId)>& steps);

}  // namespace offload
