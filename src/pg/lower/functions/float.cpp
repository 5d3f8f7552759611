#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "pg/lower/ranges.h"
#include "pg/lower/registry.h"

namespace offload {
namespace {

// Columns hold floats as integers in the same order, which kernels/functions/float.cl turns back.
template <typename Float>
struct Keys {
  using Bits = std::conditional_t<sizeof(Float) == sizeof(int32_t), int32_t, int64_t>;
  static constexpr std::string_view kDecoder =
      sizeof(Float) == sizeof(float) ? "float4_from_key" : "float8_from_key";

  static Bits flip(Bits bits) { return bits < 0 ? bits ^ std::numeric_limits<Bits>::max() : bits; }
  static int64_t of(Float value) {
    return flip(
        std::bit_cast<Bits>(std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value));
  }
  static double value(int64_t key) { return std::bit_cast<Float>(flip(key)); }
};

template <typename Float>
NodeId float_column(Lowering& lowering, const Var& variable) {
  const auto read = [](const char* value) {
    return Keys<Float>::of(*reinterpret_cast<const Float*>(value));
  };
  const NodeId key = lowering.column(integer_source(variable.varattno, "key", read), kInteger);
  return lowering.graph().call(Keys<Float>::kDecoder, kFloat, {key});
}

auto float_decoder(Expr* expression) {
  const bool is_real = sql_type(pg::type_of(expression)).oid == FLOAT4OID;
  return [is_real](Datum value) -> double {
    return is_real ? DatumGetFloat4(value) : DatumGetFloat8(value);
  };
}

NodeId float_argument(Lowering& lowering, Expr* expression) {
  return lowering.argument(expression, kFloat,
                           [decode = float_decoder(expression)](Datum value, ArgumentWriter& out) {
                             out.set_words(std::bit_cast<int64_t>(decode(value)));
                           });
}

std::vector<NodeId> lower_arguments(Lowering& lowering, const Call& call) {
  std::vector<NodeId> inputs;
  inputs.reserve(call.arguments.size());
  for (Expr* argument : call.arguments) inputs.push_back(lowering.lower(argument));
  return inputs;
}

bool any_bounded(const Graph& graph, const std::vector<NodeId>& inputs) {
  return std::ranges::any_of(inputs, [&](NodeId input) { return graph.type(input) == kBounded; });
}

NodeId to_bounded(Graph& graph, NodeId value) {
  return graph.type(value) == kBounded ? value : graph.call("bounded_of", kBounded, {value});
}

NodeId call_bounded(Graph& graph, std::string_view kernel, Type result, std::vector<NodeId> inputs,
                    Traits traits) {
  for (NodeId& input : inputs) input = to_bounded(graph, input);
  return graph.call(kernel, result, std::move(inputs), traits);
}

void unify_floats(Lowering& lowering, NodeId& first, NodeId& second) {
  first = to_bounded(lowering.graph(), first);
  second = to_bounded(lowering.graph(), second);
}

// The rule for a function that no device computes exactly as the host does.
NodeId approximate(Lowering& lowering, const Call& call) {
  return call_bounded(lowering.graph(), call.function.kernel, kBounded,
                      lower_arguments(lowering, call), call.function.traits);
}

// The rule for an exact function that has a twin, bounded_<name>, for inexact inputs.
NodeId spreading(Lowering& lowering, const Call& call) {
  const std::vector<NodeId> inputs = lower_arguments(lowering, call);
  if (!any_bounded(lowering.graph(), inputs)) return call_kernel(lowering, call);
  return call_bounded(lowering.graph(), format_text("bounded_{}", call.function.kernel), kBounded,
                      inputs, call.function.traits);
}

// The rule for a step function, which is exact unless an inexact input is close to a step.
NodeId monotonic(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  const NodeId input = lowering.lower(call.arguments[0]);
  if (graph.type(input) != kBounded) return call_kernel(lowering, call);
  const Type result = result_type(call);
  const auto at = [&](std::string_view end) {
    return graph.call(call.function.kernel, result, {graph.call(end, kFloat, {input})},
                      call.function.traits);
  };
  return graph.call(format_text("{}_agreed", result.name), result,
                    {at("bounded_low"), at("bounded_high")}, kDoubts);
}

NodeId power(Lowering& lowering, const Call& call) {
  const std::optional<Datum> exponent = constant_value(call.arguments[1]);
  if (!exponent || DatumGetFloat8(*exponent) != 2) return approximate(lowering, call);
  return call_bounded(lowering.graph(), "bounded_square", kBounded,
                      {lowering.lower(call.arguments[0])}, kRaises);
}

template <typename Float>
CodeOrder key_order(Expr* bound) {
  using Limits = std::numeric_limits<Float>;
  return {[decode = float_decoder(bound)](int64_t key, Datum other) {
            const double left = Keys<Float>::value(key);
            const double right = decode(other);
            return std::isunordered(left, right) ? three_way(std::isnan(left), std::isnan(right))
                                                 : three_way(left, right);
          },
          {Keys<Float>::of(-Limits::infinity()), Keys<Float>::of(Limits::quiet_NaN())},
          [decode = float_decoder(bound)](Datum other) { return Keys<Float>::of(decode(other)); }};
}

NodeId compare_floats(Lowering& lowering, const Call& call) {
  Graph& graph = lowering.graph();
  if (const auto comparison = against_argument(call)) {
    const Operation value = graph[lowering.lower(comparison->value)];
    if (value.function == Keys<float>::kDecoder) {
      return compare_by_range(lowering, *comparison, value.inputs[0],
                              key_order<float>(comparison->bound));
    }
    if (value.function == Keys<double>::kDecoder) {
      return compare_by_range(lowering, *comparison, value.inputs[0],
                              key_order<double>(comparison->bound));
    }
    if (value.type == kFloat) {
      // A rank is a key, except that NaN has the highest of all.
      CodeOrder order = key_order<double>(comparison->bound);
      order.codes.high = std::numeric_limits<int64_t>::max();
      const NodeId rank = graph.call("float_rank", kInteger, {lowering.lower(comparison->value)});
      return compare_by_range(lowering, *comparison, rank, std::move(order));
    }
  }
  const std::vector<NodeId> inputs = lower_arguments(lowering, call);
  if (any_bounded(graph, inputs)) {
    const NodeId order = call_bounded(graph, "bounded_compare", kInteger, inputs, kDoubts);
    return graph.compare(call.function.comparison, order, graph.literal(0));
  }
  const NodeId left = graph.call("float_rank", kInteger, {inputs[0]});
  return graph.compare(call.function.comparison, left,
                       graph.call("float_rank", kInteger, {inputs[1]}));
}

}  // namespace

Family float_family() {
  Family family{"Floating point"};
  family.types = {
      {FLOAT4OID, kFloat, float_column<float>, float_argument, unify_floats},
      {FLOAT8OID, kFloat, float_column<double>, float_argument, unify_floats},
  };
  family.functions = {
      {F_FLOAT4PL, "float4_add", kRaises},
      {F_FLOAT8PL, "float8_add", kRaises, spreading},
      {F_FLOAT48PL, "float8_add", kRaises, spreading},
      {F_FLOAT84PL, "float8_add", kRaises, spreading},
      {F_FLOAT4MI, "float4_subtract", kRaises},
      {F_FLOAT8MI, "float8_subtract", kRaises, spreading},
      {F_FLOAT48MI, "float8_subtract", kRaises, spreading},
      {F_FLOAT84MI, "float8_subtract", kRaises, spreading},
      {F_FLOAT4MUL, "float4_multiply", kRaises},
      {F_FLOAT8MUL, "float8_multiply", kRaises, spreading},
      {F_FLOAT48MUL, "float8_multiply", kRaises, spreading},
      {F_FLOAT84MUL, "float8_multiply", kRaises, spreading},
      {F_FLOAT4DIV, "float4_divide", kRaises},
      {F_FLOAT8DIV, "float8_divide", kRaises, spreading},
      {F_FLOAT48DIV, "float8_divide", kRaises, spreading},
      {F_FLOAT84DIV, "float8_divide", kRaises, spreading},
      {F_FLOAT4UM, "float8_negate", kTotal, spreading},
      {F_FLOAT8UM, "float8_negate", kTotal, spreading},
      {F_FLOAT4ABS, "float8_abs", kTotal, spreading},
      {F_FLOAT8ABS, "float8_abs", kTotal, spreading},
      {F_ABS_FLOAT4, "float8_abs", kTotal, spreading},
      {F_ABS_FLOAT8, "float8_abs", kTotal, spreading},
      {F_FLOAT4UP, ""},
      {F_FLOAT8UP, ""},
      {F_DSQRT, "float8_sqrt", kRaises, spreading},
      {F_SQRT_FLOAT8, "float8_sqrt", kRaises, spreading},
      {F_RADIANS, "float8_radians", kRaises, spreading},
      {F_DEGREES, "float8_degrees", kRaises, spreading},
      {F_DROUND, "float8_round", kTotal, monotonic},
      {F_ROUND_FLOAT8, "float8_round", kTotal, monotonic},
      {F_DTRUNC, "float8_trunc", kTotal, monotonic},
      {F_TRUNC_FLOAT8, "float8_trunc", kTotal, monotonic},
      {F_FLOOR_FLOAT8, "float8_floor", kTotal, monotonic},
      {F_CEIL_FLOAT8, "float8_ceil", kTotal, monotonic},
      {F_CEILING_FLOAT8, "float8_ceil", kTotal, monotonic},
      {F_SIGN_FLOAT8, "float8_sign", kTotal, monotonic},
      {F_FLOAT8_FLOAT4, ""},
      {F_FLOAT4_FLOAT8, "to_float4", kRaises, monotonic},
      {F_FLOAT4_INT2, "integer_to_float4"},
      {F_INT2_FLOAT4, "float_to_int2", kRaises, monotonic},
      {F_FLOAT4_INT4, "integer_to_float4"},
      {F_INT4_FLOAT4, "float_to_int4", kRaises, monotonic},
      {F_FLOAT4_INT8, "integer_to_float4"},
      {F_INT8_FLOAT4, "float_to_int8", kRaises, monotonic},
      {F_FLOAT8_INT2, "integer_to_float8"},
      {F_INT2_FLOAT8, "float_to_int2", kRaises, monotonic},
      {F_FLOAT8_INT4, "integer_to_float8"},
      {F_INT4_FLOAT8, "float_to_int4", kRaises, monotonic},
      {F_FLOAT8_INT8, "integer_to_float8"},
      {F_INT8_FLOAT8, "float_to_int8", kRaises, monotonic},
      {F_DPOW, "bounded_power", kRaises | kCostly, power},
      {F_POW_FLOAT8_FLOAT8, "bounded_power", kRaises | kCostly, power},
      {F_POWER_FLOAT8_FLOAT8, "bounded_power", kRaises | kCostly, power},
      {F_DEXP, "bounded_exp", kRaises, approximate},
      {F_EXP_FLOAT8, "bounded_exp", kRaises, approximate},
      {F_DLOG1, "bounded_ln", kRaises, approximate},
      {F_LN_FLOAT8, "bounded_ln", kRaises, approximate},
      {F_DLOG10, "bounded_log10", kRaises, approximate},
      {F_LOG_FLOAT8, "bounded_log10", kRaises, approximate},
      {F_LOG10_FLOAT8, "bounded_log10", kRaises, approximate},
      {F_DCBRT, "bounded_cbrt", kRaises | kCostly, approximate},
      {F_CBRT, "bounded_cbrt", kRaises | kCostly, approximate},
      {F_SIN, "bounded_sin", kRaises, approximate},
      {F_COS, "bounded_cos", kRaises, approximate},
      {F_TAN, "bounded_tan", kRaises, approximate},
      {F_COT, "bounded_cot", kRaises, approximate},
      {F_ASIN, "bounded_asin", kRaises, approximate},
      {F_ACOS, "bounded_acos", kRaises, approximate},
      {F_ATAN, "bounded_atan", kRaises | kCostly, approximate},
      {F_ATAN2, "bounded_atan2", kRaises | kCostly, approximate},
      {F_SIND, "bounded_sind", kRaises, approximate},
      {F_COSD, "bounded_cosd", kRaises, approximate},
      {F_TAND, "bounded_tand", kRaises, approximate},
      {F_COTD, "bounded_cotd", kRaises, approximate},
      {F_ASIND, "bounded_asind", kRaises, approximate},
      {F_ACOSD, "bounded_acosd", kRaises, approximate},
      {F_ATAND, "bounded_atand", kRaises | kCostly, approximate},
      {F_ATAN2D, "bounded_atan2d", kRaises | kCostly, approximate},
      {F_SINH, "bounded_sinh", kRaises | kCostly, approximate},
      {F_COSH, "bounded_cosh", kRaises | kCostly, approximate},
      {F_TANH, "bounded_tanh", kRaises | kCostly, approximate},
      {F_ASINH, "bounded_asinh", kRaises | kCostly, approximate},
      {F_ACOSH, "bounded_acosh", kRaises | kCostly, approximate},
      {F_ATANH, "bounded_atanh", kRaises | kCostly, approximate},
  };
  family.add_comparisons(compare_floats,
                         {F_FLOAT4EQ, F_FLOAT4NE, F_FLOAT4LT, F_FLOAT4LE, F_FLOAT4GT, F_FLOAT4GE});
  family.add_comparisons(compare_floats,
                         {F_FLOAT8EQ, F_FLOAT8NE, F_FLOAT8LT, F_FLOAT8LE, F_FLOAT8GT, F_FLOAT8GE});
  family.add_comparisons(compare_floats, {F_FLOAT48EQ, F_FLOAT48NE, F_FLOAT48LT, F_FLOAT48LE,
                                          F_FLOAT48GT, F_FLOAT48GE});
  family.add_comparisons(compare_floats, {F_FLOAT84EQ, F_FLOAT84NE, F_FLOAT84LT, F_FLOAT84LE,
                                          F_FLOAT84GT, F_FLOAT84GE});
  return family;
}

}  // namespace offload
