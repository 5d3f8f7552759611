#include <algorithm>
#include <cfloat>

#include "pg/lower/functions/numeric_forms.h"
#include "pg/lower/ranges.h"
#include "pg/sources/numeric_format.h"

namespace offload {
namespace {

// A function with two forms has bigint's kernel function for decimals, named int8_<name>, and
// numeric_<name> for wide values.
NodeId call_decimal(Graph& graph, const Call& call, int scale, std::vector<NodeId> inputs) {
  return graph.call(format_text("int8_{}", call.function.kernel), decimal_type(scale),
                    std::move(inputs), kDoubts | call.function.traits);
}

// An unsure input may be so large that PostgreSQL overflows too.
NodeId call_wide(Graph& graph, const Call& call, NodeId left, NodeId right) {
  return graph.call(format_text("numeric_{}", call.function.kernel), kNumeric,
                    {widen(graph, left), widen(graph, right)}, kRaises | call.function.traits);
}

NodeId wide_only(Lowering& lowering, const Call& call) {
  const NodeId left = lowering.lower(call.arguments[0]);
  return call_wide(lowering.graph(), call, left, lowering.lower(call.arguments[1]));
}

// The rule for an operation whose result has the larger of its operands' scales.
NodeId aligned(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId left = lowering.lower(call.arguments[0]);
  const NodeId right = lowering.lower(call.arguments[1]);
  const int scale = std::max(graph.type(left).scale, graph.type(right).scale);
  if (!can_raise_scale(graph.type(left), scale) || !can_raise_scale(graph.type(right), scale)) {
    return call_wide(graph, call, left, right);
  }
  return call_decimal(graph, call, scale,
                      {raise_scale(graph, left, scale), raise_scale(graph, right, scale)});
}

NodeId multiply(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId left = lowering.lower(call.arguments[0]);
  const NodeId right = lowering.lower(call.arguments[1]);
  const auto has_room = [&](NodeId factor) {
    return is_decimal(graph.type(factor)) && graph.type(factor).scale <= kFewPlaces;
  };
  if (!has_room(left) || !has_room(right)) return call_wide(graph, call, left, right);
  return call_decimal(graph, call, graph.type(left).scale + graph.type(right).scale, {left, right});
}

// The rule for a function that changes only the sign, and so commutes with the cast of an inexact
// float.
NodeId change_sign(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId value = lowering.lower(call.arguments[0]);
  const Type type = graph.type(value);
  if (is_decimal(type)) return call_decimal(graph, call, type.scale, {value});
  const std::string_view family = type == kBounded ? "bounded_float8" : "numeric";
  return graph.call(format_text("{}_{}", family, call.function.kernel), type, {value});
}

NodeId sign(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  return apply_steps(graph, lowering.lower(call.arguments[0]), [&](NodeId value) {
    return graph.call(format_text("{}_sign", graph.type(value).name), decimal_type(0), {value});
  });
}

NodeId round_wide(Graph& graph, std::string_view rounding, NodeId value, NodeId places) {
  // Buckets and rounded ratios need few of the quotient's digits.
  if (const Operation node = graph[value];
      node.function == "numeric_divide" && graph[places].op == Op::Literal) {
    return graph.call(format_text("numeric_{}_quotient", rounding), kNumeric,
                      {node.inputs[0], node.inputs[1], places}, kRaises | kCostly);
  }
  return graph.call(format_text("numeric_{}", rounding), kNumeric, {widen(graph, value), places},
                    kRaises | kCostly);
}

// `rounding` is round, trunc, floor or ceil.
NodeId to_places(Graph& graph, std::string_view rounding, NodeId value, int places) {
  const Type type = graph.type(value);
  if (places >= type.scale && can_raise_scale(type, places))
    return raise_scale(graph, value, places);
  if (is_decimal(type) && places < type.scale && places >= type.scale - kMaxDecimalScale) {
    const NodeId kept = graph.call(format_text("decimal_{}", rounding), decimal_type(places),
                                   {value, power_of_ten(graph, type.scale - places)});
    return raise_scale(graph, kept, std::max(places, 0));
  }
  return round_wide(graph, rounding, value, graph.literal(places));
}

NodeId round_and_narrow(Graph& graph, std::string_view rounding, NodeId input, int places) {
  return apply_steps(graph, input, [&](NodeId value) {
    const NodeId rounded = to_places(graph, rounding, value, places);
    return places <= kFewPlaces ? narrow(graph, rounded, std::max(places, 0)) : rounded;
  });
}

NodeId round_to_whole(Lowering& lowering, const Call& call) {
  return round_and_narrow(lowering.graph(), call.function.kernel, lowering.lower(call.arguments[0]),
                          0);
}

NodeId round_to_given(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId input = lowering.lower(call.arguments[0]);
  if (const std::optional<Datum> places = constant_value(call.arguments[1])) {
    return round_and_narrow(graph, call.function.kernel, input, DatumGetInt32(*places));
  }
  const NodeId places = lowering.lower_as(call.arguments[1], kInteger);
  return apply_steps(graph, input, [&](NodeId value) {
    return round_wide(graph, call.function.kernel, value, places);
  });
}

NodeId apply_typmod(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const std::optional<Datum> given = constant_value(call.arguments[1]);
  if (!given) throw Declined{"the precision of a cast to numeric is not a constant"};
  const NodeId input = lowering.lower(call.arguments[0]);
  const std::optional<NumericTypmod> typmod = NumericTypmod::of(DatumGetInt32(*given));
  if (!typmod) return input;
  return apply_steps(graph, input, [&](NodeId value) {
    value = to_places(graph, "round", value, typmod->places);
    if (typmod->suits_decimal()) value = narrow(graph, value, typmod->scale());
    const Type type = graph.type(value);
    return graph.call(format_text("{}_limit_digits", type.name), type,
                      {value, graph.literal(typmod->mantissa_digits())}, kRaises);
  });
}

NodeId from_integer(Lowering& lowering, const Call& call) {
  return as_decimal(lowering.graph(), lowering.lower_as(call.arguments[0], kInteger));
}

NodeId to_integer(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId whole = round_and_narrow(graph, "round", lowering.lower(call.arguments[0]), 0);
  return graph.call(call.function.kernel, kInteger, {whole}, call.function.traits);
}

NodeId from_float4(Lowering& lowering, const Call& call) {
  return numeric_of_float(lowering.graph(), lowering.lower_as(call.arguments[0], kFloat), FLT_DIG);
}

NodeId from_float8(Lowering& lowering, const Call& call) {
  const NodeId value = lowering.lower(call.arguments[0]);
  if (lowering.graph().type(value) == kBounded) return value;
  return numeric_of_float(lowering.graph(), value, DBL_DIG);
}

NodeId to_float8(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId value = lowering.lower(call.arguments[0]);
  const Type type = graph.type(value);
  if (is_decimal(type)) {
    return graph.call("decimal_to_float8", kFloat, {value, power_of_ten(graph, type.scale)},
                      kRaises);
  }
  return graph.call("numeric_to_float8", kFloat, {widen(graph, value)}, kRaises | kCostly);
}

NodeId to_float4(Lowering& lowering, const Call& call) {
  return lowering.graph().call("rounded_to_float4", kFloat, {to_float8(lowering, call)}, kRaises);
}

CodeOrder decimal_order(int scale) {
  const auto mantissa_of = [scale](Datum bound) {
    return StoredNumeric(pg::bytes_of(bound)).at_scale(scale);
  };
  const auto compare = [=](int64_t code, Datum bound) {
    const Mantissa mantissa = mantissa_of(bound);
    return code == mantissa.whole ? -mantissa.fraction : three_way<int128>(code, mantissa.whole);
  };
  return {.compare = compare,
          .guess = [=](Datum bound) { return static_cast<int64_t>(mantissa_of(bound).whole); }};
}

NodeId compare_decimals(Graph& graph, Comparison comparison, NodeId left, NodeId right) {
  const int zeros = graph.type(right).scale - graph.type(left).scale;
  if (zeros == 0) return graph.compare(comparison, left, right);
  if (zeros < 0) return compare_decimals(graph, commuted(comparison), right, left);
  const NodeId order =
      graph.call("decimal_compare", kInteger, {left, power_of_ten(graph, zeros), right});
  return graph.compare(comparison, order, graph.literal(0));
}

NodeId compare_numerics(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  if (const auto comparison = against_argument(call)) {
    const NodeId value = lowering.lower(comparison->value);
    if (const Type type = graph.type(value); is_decimal(type)) {
      // Segments are skipped by the range of an integer column itself.
      const NodeId code = graph[value].function == "as_decimal" ? graph[value].inputs[0] : value;
      return compare_by_range(lowering, *comparison, code, decimal_order(type.scale));
    }
  }
  const NodeId left = lowering.lower(call.arguments[0]);
  const NodeId right = lowering.lower(call.arguments[1]);
  if (is_decimal(graph.type(left)) && is_decimal(graph.type(right))) {
    return compare_decimals(graph, call.function.comparison, left, right);
  }
  const NodeId order = apply_steps(graph, left, [&](NodeId first) {
    return apply_steps(graph, right, [&](NodeId second) {
      return graph.call("numeric_compare", kInteger, {widen(graph, first), widen(graph, second)});
    });
  });
  return graph.compare(call.function.comparison, order, graph.literal(0));
}

}  // namespace

Family numeric_family() {
  Family family{"Numeric"};
  family.types = {numeric_type()};
  family.functions = {
      {F_NUMERIC_ADD, "add", kTotal, aligned},
      {F_NUMERIC_SUB, "subtract", kTotal, aligned},
      {F_NUMERIC_MUL, "multiply", kTotal, multiply},
      {F_NUMERIC_DIV, "divide", kRaises | kCostly, wide_only},
      {F_DIV, "whole_quotient", kRaises | kCostly, wide_only},
      {F_NUMERIC_MOD, "modulo", kRaises | kCostly, aligned},
      {F_MOD_NUMERIC_NUMERIC, "modulo", kRaises | kCostly, aligned},
      {F_NUMERIC_UPLUS, ""},
      {F_NUMERIC_UMINUS, "negate", kTotal, change_sign},
      {F_NUMERIC_ABS, "abs", kTotal, change_sign},
      {F_ABS_NUMERIC, "abs", kTotal, change_sign},
      {F_SIGN_NUMERIC, "", kTotal, sign},
      {F_ROUND_NUMERIC_INT4, "round", kTotal, round_to_given},
      {F_TRUNC_NUMERIC_INT4, "trunc", kTotal, round_to_given},
      {F_FLOOR_NUMERIC, "floor", kTotal, round_to_whole},
      {F_CEIL_NUMERIC, "ceil", kTotal, round_to_whole},
      {F_CEILING_NUMERIC, "ceil", kTotal, round_to_whole},
      {F_NUMERIC_NUMERIC_INT4, "", kTotal, apply_typmod},
      {F_NUMERIC_INT2, "", kTotal, from_integer},
      {F_NUMERIC_INT4, "", kTotal, from_integer},
      {F_NUMERIC_INT8, "", kTotal, from_integer},
      {F_INT2_NUMERIC, "to_int2", kRaises, to_integer},
      {F_INT4_NUMERIC, "to_int4", kRaises, to_integer},
      {F_INT8_NUMERIC, "decimal_to_int8", kRaises, to_integer},
      {F_NUMERIC_FLOAT4, "", kTotal, from_float4},
      {F_NUMERIC_FLOAT8, "", kTotal, from_float8},
      {F_FLOAT4_NUMERIC, "", kTotal, to_float4},
      {F_FLOAT8_NUMERIC, "", kTotal, to_float8},
  };
  family.add_comparisons(compare_numerics, {F_NUMERIC_EQ, F_NUMERIC_NE, F_NUMERIC_LT, F_NUMERIC_LE,
                                            F_NUMERIC_GT, F_NUMERIC_GE});
  return family;
}

}  // namespace offload
