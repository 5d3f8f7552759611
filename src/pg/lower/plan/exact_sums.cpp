// Sums, averages and variances of integers, numerics and intervals.
#include <set>

#include "pg/lower/functions/datetime.h"
#include "pg/lower/functions/numeric_forms.h"
#include "pg/lower/plan/aggregates.h"
#include "pg/lower/plan/host_values.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/numeric.h>
#include <utils/timestamp.h>
}

namespace offload {
namespace {

constexpr int kFixedLimbs = 8;
constexpr RawFormat kNumericStorage{-1, false};

Datum apply(PGFunction function, Datum left, Datum right) {
  return pg::call(DirectFunctionCall2Coll, function, InvalidOid, left, right);
}

// A total of 0 means that there is none yet.
Datum plus(PGFunction add, Datum total, Datum more) {
  return total == 0 ? more : apply(add, total, more);
}

struct LimbSum {
  std::vector<GroupWord> limbs;
  int stored_scale = 0;
  std::optional<GroupWord> largest_scale;  // the values' largest scale, if it is not the stored one

  [[nodiscard]] int scale(const GroupRow& row) const {
    return largest_scale ? static_cast<int>(row[*largest_scale]) : stored_scale;
  }
  [[nodiscard]] Datum read(const GroupRow& row) const {
    return numeric_of_limbs(row[limbs], stored_scale, scale(row));
  }
};

std::vector<GroupWord> long_limbs(GroupWords& sink, NodeId value) {
  return {sink.sum(sink.graph().call("low_limb", kInteger, {value})),
          sink.sum(sink.graph().call("high_limb", kInteger, {value}))};
}

// Returns false unless the value is a choice between decimals.
bool find_scales(const Graph& graph, NodeId value, std::set<int>& scales) {
  const Operation& node = graph[value];
  if (node.op == Op::Choose)
    return find_scales(graph, node.inputs[1], scales) && find_scales(graph, node.inputs[2], scales);
  if (node.function == "numeric_of_decimal") scales.insert(graph.type(node.inputs[0]).scale);
  return node.op == Op::Null || node.function == "numeric_of_decimal";
}

// Returns the same choice, between what `change` makes of each decimal.
NodeId choose_again(Graph& graph, NodeId value, Type type,
                    const std::function<NodeId(NodeId)>& change) {
  const Operation node = graph[value];
  if (node.op != Op::Choose) return node.op == Op::Null ? graph.null(type) : change(node.inputs[0]);
  const NodeId then = choose_again(graph, node.inputs[1], type, change);
  return graph.choose(node.inputs[0], then, choose_again(graph, node.inputs[2], type, change));
}

// A choice between decimals, such as CASE ... THEN price ELSE 0 END, needs no wide arithmetic.
std::optional<LimbSum> sum_of_choice(GroupWords& sink, NodeId input) {
  Graph& graph = sink.graph();
  std::set<int> scales;
  if (!find_scales(graph, input, scales) || scales.empty() ||
      !can_raise_scale(decimal_type(*scales.begin()), *scales.rbegin()))
    return std::nullopt;
  const int top = *scales.rbegin();
  const NodeId raised = choose_again(graph, input, decimal_type(top),
                                     [&](NodeId value) { return raise_scale(graph, value, top); });
  const NodeId scale = choose_again(graph, input, kInteger, [&](NodeId value) {
    return graph.choose(graph.is_null(value), graph.null(kInteger),
                        graph.literal(graph.type(value).scale));
  });
  return LimbSum{long_limbs(sink, raised), top, sink.maximum(scale)};
}

NodeId as_fixed(Graph& graph, NodeId value) {
  return graph.call("numeric_as_fixed", kFixedNumeric, {widen(graph, value)});
}

LimbSum add_sum(GroupWords& sink, NodeId value, Oid type, bool needs_squares) {
  Graph& graph = sink.graph();
  const Type form = graph.type(value);
  if (type == INT2OID || type == INT4OID) return {{sink.sum(value)}};
  if (form == kInteger || is_decimal(form)) return {long_limbs(sink, value), form.scale};
  if (const auto sum = needs_squares ? std::nullopt : sum_of_choice(sink, value)) return *sum;
  return {sink.sums("fixed_limb", {as_fixed(graph, value)}, kFixedLimbs), kMaxNumericScale,
          sink.maximum(graph.call("numeric_scale_word", kInteger, {value}))};
}

std::vector<GroupWord> add_squares(GroupWords& sink, NodeId value, const LimbSum& sum) {
  if (sum.limbs.size() < kFixedLimbs)
    return sink.sums("square_limb", {value}, 2 * sum.limbs.size());
  Graph& graph = sink.graph();
  const NodeId square =
      graph.call("square_of_fixed", Type{"fixed_square"}, {as_fixed(graph, value)}, kCostly);
  return sink.sums("fixed_square_limb", {square}, 2 * kFixedLimbs);
}

// The sum is an integer for smaller integers, and otherwise a numeric.
NodeId sum_on_device(Graph& graph, const LimbSum& sum, Oid type) {
  std::vector<NodeId> inputs = read_words(graph, sum.limbs);
  if (inputs.size() == 1) return inputs.front();
  if (type == INT8OID) return graph.call("numeric_of_two_limbs", kNumeric, inputs);
  if (inputs.size() == kFixedLimbs) {
    inputs.push_back(graph.word(*sum.largest_scale));
    return graph.call("numeric_of_fixed_limbs", kNumeric, inputs, kDoubts | kCostly);
  }
  const NodeId decimal =
      graph.call("long_of_limbs", decimal_type(sum.stored_scale), inputs, kDoubts);
  if (!sum.largest_scale) return decimal;
  return graph.call("numeric_at_lower_scale", kNumeric,
                    {decimal, graph.literal(sum.stored_scale), graph.word(*sum.largest_scale)});
}

NodeId as_numeric(Graph& graph, NodeId number) {
  return widen(graph, graph.type(number) == kInteger ? as_decimal(graph, number) : number);
}

NodeId variance_on_device(Graph& graph, std::string_view name, NodeId count, NodeId sum,
                          std::vector<NodeId> square_limbs, int scale) {
  const auto combine = [&](std::string_view function, NodeId left, NodeId right) {
    return graph.call(function, kNumeric, {as_numeric(graph, left), as_numeric(graph, right)},
                      kDoubts);
  };
  square_limbs.resize(4, graph.literal(0));
  square_limbs.push_back(graph.literal(int64_t{2} * scale));
  const NodeId squares = graph.call("numeric_of_four_limbs", kNumeric, square_limbs, kDoubts);
  const NodeId spread = combine("numeric_subtract", combine("numeric_multiply", count, squares),
                                combine("numeric_multiply", sum, sum));
  const NodeId degrees =
      graph.call("wrapping_add", kInteger, {count, graph.literal(name.ends_with("_pop") ? 0 : -1)});
  NodeId result =
      graph.call("numeric_variance", kNumeric, {spread, count, degrees}, kDoubts | kCostly);
  if (name.starts_with("stddev"))
    result = graph.call("numeric_root_at_scale", kNumeric, {result}, kDoubts | kCostly);
  return unless_zero(graph, degrees, result);
}

// PostgreSQL rounds the root to the variance's scale. So many more digits make rounding twice safe.
Datum root_of(Datum variance) {
  if (pg::call([&] { return numeric_is_nan(DatumGetNumeric(variance)); })) return variance;
  return pg::call([&] {
    const Datum scale = DirectFunctionCall1(numeric_scale, variance);
    const size_t digits = strlen(DatumGetCString(DirectFunctionCall1(numeric_out, variance)));
    const Datum longer = DirectFunctionCall2(numeric_round, variance,
                                             Int32GetDatum(DatumGetInt32(scale) + digits + 2));
    return DirectFunctionCall2(numeric_round, DirectFunctionCall1(numeric_sqrt, longer), scale);
  });
}

NullableDatum variance_of(std::string_view name, int64_t count, Datum sum, Datum squares) {
  const bool is_sample = !name.ends_with("_pop");
  if (is_sample && count == 1) return kNullDatum;
  const Datum rows = numeric_of_integer(count);
  const Datum zero = numeric_of_integer(0);
  const Datum spread =
      apply(numeric_sub, apply(numeric_mul, rows, squares), apply(numeric_mul, sum, sum));
  if (DatumGetBool(apply(numeric_le, spread, zero))) return {zero};
  const Datum variance =
      apply(numeric_div, spread,
            apply(numeric_mul, rows, numeric_of_integer(count - (is_sample ? 1 : 0))));
  return {name.starts_with("stddev") ? root_of(variance) : variance};
}

}  // namespace

LoweredAggregate lower_exact_sum(GroupWords& sink, NodeId value, Oid type, std::string_view name) {
  const bool needs_squares = name != "sum" && name != "avg";
  const LimbSum sum = add_sum(sink, value, type, needs_squares);
  const std::vector<GroupWord> squares =
      needs_squares ? add_squares(sink, value, sum) : std::vector<GroupWord>();
  const GroupWord nulls = sink.shared_nulls(value);
  const bool is_integer = name == "sum" && sum.limbs.size() == 1;

  LoweredAggregate lowered;
  lowered.add = [=](HostTotal& total, std::span<const Datum> inputs, MemoryContext memory) {
    if (is_integer) {
      total.value += integer_of(inputs[0], type);
      return;
    }
    const Datum number =
        type == NUMERICOID ? inputs[0] : numeric_of_integer(integer_of(inputs[0], type));
    keep_total(total.value, plus(numeric_add, total.value, number), kNumericStorage, memory);
    if (!needs_squares) return;
    keep_total(total.squares, plus(numeric_add, total.squares, apply(numeric_mul, number, number)),
               kNumericStorage, memory);
  };
  lowered.finish = [=](const GroupRow& row, const HostTotal& total) -> NullableDatum {
    const int64_t count = total.count + row.count(nulls);
    if (count == 0) return kNullDatum;
    if (is_integer) return {total.value + row[sum.limbs[0]]};
    const bool has_none = row.count(nulls) == 0;
    const Datum all = has_none ? total.value : plus(numeric_add, total.value, sum.read(row));
    if (!needs_squares)
      return {name == "sum" ? all : apply(numeric_div, all, numeric_of_integer(count))};
    const Datum own = numeric_of_limbs(row[squares], 2 * sum.stored_scale, 2 * sum.scale(row));
    return variance_of(name, count, all,
                       has_none ? total.squares : plus(numeric_add, total.squares, own));
  };
  if (needs_squares && sum.limbs.size() == kFixedLimbs) return lowered;

  lowered.value = [=](Graph& later) {
    const NodeId count = read_count(later, nulls);
    const NodeId all = unless_zero(later, count, sum_on_device(later, sum, type));
    if (name == "sum") return all;
    if (needs_squares)
      return variance_on_device(later, name, count, all, read_words(later, squares),
                                sum.stored_scale);
    return later.call("numeric_divide", kNumeric,
                      {as_numeric(later, all), as_numeric(later, count)}, kDoubts | kCostly);
  };
  return lowered;
}

LoweredAggregate lower_interval_sum(GroupWords& sink, NodeId value, bool is_average) {
  Graph& graph = sink.graph();
  std::array<std::vector<GroupWord>, 3> parts;
  for (size_t index = 0; index < parts.size(); ++index)
    parts[index] =
        long_limbs(sink, graph.call("interval_word", kInteger, {value, graph.literal(index)}));
  const GroupWord nulls = sink.shared_nulls(value);

  LoweredAggregate lowered;
  lowered.add = [](HostTotal& total, std::span<const Datum> inputs, MemoryContext memory) {
    keep_total(total.value, plus(interval_pl, total.value, inputs[0]), {sizeof(Interval), false},
               memory);
  };
  lowered.finish = [=](const GroupRow& row, const HostTotal& total) -> NullableDatum {
    const int64_t count = total.count + row.count(nulls);
    if (count == 0) return kNullDatum;
    const auto part = [&](size_t index) {
      return (Wide{row[parts[index][1]]} << ExactNumber::kLimbBits) + row[parts[index][0]];
    };
    const Datum all = plus(interval_pl, total.value, interval_datum(part(0), part(1), part(2)));
    return {is_average ? apply(interval_div, all, Float8GetDatum(static_cast<double>(count)))
                       : all};
  };
  if (is_average) return lowered;

  lowered.value = [=](Graph& later) {
    std::vector<NodeId> sums;
    sums.reserve(parts.size());
    for (const std::vector<GroupWord>& limbs : parts)
      sums.push_back(later.call("long_of_limbs", kInteger, read_words(later, limbs), kDoubts));
    return unless_zero(later, read_count(later, nulls),
                       later.call("interval_of_sums", kInterval, sums, kDoubts));
  };
  return lowered;
}

}  // namespace offload
