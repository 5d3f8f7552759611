// Sums, averages, variances and regressions of floats; see pg/lower/float_state.h.
#include "pg/compat/memory.h"
#include "pg/lower/float_aggregates.h"
#include "pg/lower/plan/aggregates.h"
#include "pg/lower/plan/host_values.h"
#include "pg/lower/registry.h"

extern "C" {
#include <catalog/pg_aggregate.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// See float_limb in kernels/operators/aggregates.cl.
constexpr int kFloatLimbs = 6;
constexpr int kLowestFloatBit = -128;

struct FloatWords {
  std::array<std::vector<GroupWord>, 2> sums;
  std::array<std::vector<GroupWord>, 2> squares;
  std::vector<GroupWord> products;
  std::optional<GroupWord> minus_zeros;
  GroupWord nulls;
};

void add_limbs(const std::vector<int64_t>& limbs, int exponent, ExactNumber& total) {
  for (const int64_t limb : limbs) {
    total.add(limb, exponent);
    exponent += ExactNumber::kLimbBits;
  }
}

FloatState state_of(const GroupRow& row, const FloatWords& words, FloatAggregate kind) {
  FloatState state(kind);
  state.add_finite_rows(row.count(words.nulls), words.minus_zeros ? row[*words.minus_zeros] : 0);
  for (size_t index = 0; index < words.sums.size(); ++index) {
    add_limbs(row[words.sums[index]], kLowestFloatBit, state.variable(index).sum);
    add_limbs(row[words.squares[index]], 2 * kLowestFloatBit, state.variable(index).squares);
  }
  add_limbs(row[words.products], 2 * kLowestFloatBit, state.products());
  return state;
}

NullableDatum call_final_function(Oid function, Datum state) {
  return pg::call([&] {
    FmgrInfo info;
    fmgr_info(function, &info);
    LOCAL_FCINFO(call, 1);
    InitFunctionCallInfoData(*call, &info, 1, InvalidOid, nullptr, nullptr);
    call->args[0] = {state, false};
    const Datum result = FunctionCallInvoke(call);
    return NullableDatum{result, call->isnull};
  });
}

// A regression's first argument is y, and it counts only the rows that have both.
FloatWords add_float_words(GroupWords& sink, std::vector<NodeId> values, FloatAggregate kind) {
  Graph& graph = sink.graph();
  for (const NodeId value : values) {
    if (graph.type(value) != kFloat) throw Declined{kInexactReason};
  }
  const auto paired = [&](NodeId value, NodeId other) {
    return graph.choose(graph.is_null(other), graph.null(kFloat), value);
  };
  if (values.size() == 2) values = {paired(values[1], values[0]), paired(values[0], values[1])};

  FloatWords words{.nulls = sink.nulls(values[0])};
  const auto products = [&](NodeId left, NodeId right) {
    return sink.sums("float_product_limb", {left, right}, 2 * kFloatLimbs);
  };
  for (size_t index = 0; index < values.size(); ++index) {
    words.sums[index] = sink.sums("float_limb", {values[index]}, kFloatLimbs, kDoubts);
    if (kind > FloatAggregate::Average)
      words.squares[index] = products(values[index], values[index]);
  }
  if (values.size() == 2) words.products = products(values[0], values[1]);
  if (kind == FloatAggregate::Sum)
    words.minus_zeros = sink.sum(graph.call("is_minus_zero", kInteger, {values[0]}));
  return words;
}

}  // namespace

LoweredAggregate lower_float_aggregate(GroupWords& sink, const AggregateInput& input) {
  const Oid function = stock_twin_of(input.aggregate->aggfnoid);
  const FloatAggregate kind = float_aggregate_of(function).value();
  const Oid type = sql_type(linitial_oid(input.aggregate->aggargtypes)).oid;
  const FloatWords words = add_float_words(sink, input.values, kind);
  const Oid final_function = pg::call([&] {
    return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggfinalfn, ObjectIdGetDatum(function));
  });

  LoweredAggregate lowered;
  lowered.add = [=](HostTotal& total, std::span<const Datum> inputs, MemoryContext memory) {
    const pg::MemoryScope scope(memory);
    if (total.floats == nullptr)
      total.floats = new (pg::call(palloc, sizeof(FloatState))) FloatState(kind);
    if (inputs.size() == 1) return total.floats->add(double_of(inputs[0], type));
    total.floats->add_pair(DatumGetFloat8(inputs[1]), DatumGetFloat8(inputs[0]));
  };
  lowered.finish = [=](const GroupRow& row, const HostTotal& total) -> NullableDatum {
    if (total.count + row.count(words.nulls) == 0) return kNullDatum;
    FloatState state = state_of(row, words, kind);
    if (total.floats != nullptr) state.add(*total.floats);
    if (kind != FloatAggregate::Sum)
      return call_final_function(final_function, state.stock_state());
    return {type == FLOAT4OID ? Float4GetDatum(state.sum<float>())
                              : Float8GetDatum(state.sum<double>())};
  };
  if (kind > FloatAggregate::Average) return lowered;

  lowered.value = [=](Graph& later) {
    const NodeId count = read_count(later, words.nulls);
    std::vector<NodeId> inputs = read_words(later, words.sums[0]);
    inputs.push_back(later.boolean(kind == FloatAggregate::Sum && type == FLOAT4OID));
    inputs.push_back(words.minus_zeros
                         ? later.compare(Comparison::Equal, later.word(*words.minus_zeros), count)
                         : later.boolean(false));
    const NodeId sum =
        unless_zero(later, count, later.call("float_of_limbs", kFloat, inputs, kCostly));
    return kind == FloatAggregate::Sum ? sum : later.call("float_average", kFloat, {sum, count});
  };
  return lowered;
}

}  // namespace offload
