#include "pg/lower/functions/numeric_forms.h"

#include <cfloat>

#include "pg/sources/numeric_reader.h"

namespace offload {
namespace {

constexpr int kDecimalDigits = 18;
constexpr int kMaxAppendedZeros = 6;
// Decimal arithmetic raises no error only while no product can reach PostgreSQL's own limit.
constexpr int kMaxDeclaredDigits = 38;

NodeId numeric_column(Lowering& lowering, const Var& variable) {
  const std::optional<NumericTypmod> typmod = NumericTypmod::of(variable.vartypmod);
  if (typmod && typmod->suits_decimal()) {
    return lowering.column(decimal_source(variable.varattno, typmod->scale()),
                           decimal_type(typmod->scale()));
  }
  std::vector<NodeId> words;
  for (const ColumnSource& source : numeric_sources(variable.varattno)) {
    words.push_back(lowering.column(source, kInteger));
  }
  return lowering.graph().call("numeric_of_words", kNumeric, words);
}

NodeId numeric_argument(Lowering& lowering, Expr* expression) {
  if (const std::optional<Datum> constant = constant_value(expression)) {
    const int scale = StoredNumeric(pg::bytes_of(*constant)).scale();
    const std::optional<int64_t> code = decimal_code(*constant, scale);
    if (code && scale <= kMaxDecimalScale) {
      return lowering.argument(expression, decimal_type(scale),
                               [code = *code](Datum, ArgumentWriter& out) { out.set_words(code); });
    }
  } else if (IsA(without_relabelling(expression), Const)) {
    return lowering.graph().null(decimal_type(0));
  }
  return lowering.argument(expression, kNumeric, [](Datum value, ArgumentWriter& out) {
    const std::optional<NumericWords> words = NumericWords::of(StoredNumeric(pg::bytes_of(value)));
    if (!words) return out.set_unsure();
    out.set_words(words->low, words->high);
  });
}

void unify_numerics(Lowering& lowering, NodeId& first, NodeId& second) {
  first = widen(lowering.graph(), first);
  second = widen(lowering.graph(), second);
}

}  // namespace

// After the offset, the precision is in the upper half and the places in 11 signed bits.
std::optional<NumericTypmod> NumericTypmod::of(int32 typmod) {
  if (typmod < VARHDRSZ) return std::nullopt;
  const int32 packed = typmod - VARHDRSZ;
  return NumericTypmod{packed >> 16, (packed & 0x3FF) - (packed & 0x400)};
}

bool NumericTypmod::suits_decimal() const {
  if (places > 0 && places <= kFewPlaces) return precision <= kMaxDeclaredDigits;
  return mantissa_digits() <= kDecimalDigits && places <= kMaxDecimalScale;
}

SqlType numeric_type() {
  return {NUMERICOID, kNumeric, numeric_column, numeric_argument, unify_numerics};
}

NodeId power_of_ten(Graph& graph, int exponent) {
  int64_t power = 1;
  for (; exponent > 0; --exponent) power *= 10;
  return graph.literal(power);
}

bool can_raise_scale(Type type, int scale) {
  return is_decimal(type) && scale <= std::min(type.scale + kMaxAppendedZeros, kMaxDecimalScale);
}

NodeId raise_scale(Graph& graph, NodeId decimal, int scale) {
  const int zeros = scale - graph.type(decimal).scale;
  if (zeros == 0) return decimal;
  return graph.call("decimal_append_zeros", decimal_type(scale),
                    {decimal, power_of_ten(graph, zeros)}, kDoubts);
}

NodeId narrow(Graph& graph, NodeId value, int scale) {
  if (graph.type(value) != kNumeric) return value;
  return graph.call("numeric_to_decimal", decimal_type(scale), {value}, kDoubts);
}

NodeId numeric_of_float(Graph& graph, NodeId value, int digits) {
  return graph.call("numeric_of_float", kNumeric, {value, graph.literal(digits)},
                    kDoubts | kCostly);
}

NodeId apply_steps(Graph& graph, NodeId value, const std::function<NodeId(NodeId)>& steps) {
  if (graph.type(value) != kBounded) return steps(value);
  const auto at = [&](std::string_view end) {
    return steps(numeric_of_float(graph, graph.call(end, kFloat, {value}), DBL_DIG));
  };
  const NodeId low = at("bounded_low");
  const NodeId high = at("bounded_high");
  const Type type = graph.type(low);
  return graph.call(type == kNumeric ? "numeric_agreed" : "long_agreed", type, {low, high},
                    kDoubts);
}

NodeId as_decimal(Graph& graph, NodeId integer, int scale) {
  return graph.call("as_decimal", decimal_type(scale), {integer});
}

NodeId widen(Graph& graph, NodeId value) {
  const Type type = graph.type(value);
  if (type == kNumeric) return value;
  if (!is_decimal(type)) throw Declined{kInexactReason, kInexactAdvice};
  return graph.call("numeric_of_decimal", kNumeric, {value, graph.literal(type.scale)});
}

std::optional<int64_t> decimal_code(Datum value, int scale) {
  const Mantissa mantissa = StoredNumeric(pg::bytes_of(value)).at_scale(scale);
  const auto code = static_cast<int64_t>(mantissa.whole);
  if (code != mantissa.whole || mantissa.fraction != 0) return std::nullopt;
  return code;
}

}  // namespace offload
