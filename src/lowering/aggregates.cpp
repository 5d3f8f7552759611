// Aggregates are known by their transition function, because those with the same one share a state.
#include "lowering/aggregates.h"

#include "lowering/functions/numeric.h"
#include "lowering/packing.h"
#include "lowering/partial_states.h"

extern "C" {
#include <access/htup_details.h>
#include <access/stratnum.h>
#include <access/transam.h>
#include <catalog/pg_aggregate.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

struct Definition {
  Oid transition;
  Oid sort_operator;  // of min, max, bool_and and bool_or
};

Definition look_up(const Aggref* aggregate) {
  if (aggregate->aggfnoid >= FirstGenbkiObjectId) return {};
  return pg::call([&] {
    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate->aggfnoid));
    if (tuple == nullptr) elog(ERROR, "cache lookup failed for aggregate %u", aggregate->aggfnoid);
    const auto* row = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(tuple));
    const Definition found{row->aggtransfn, row->aggsortop};
    ReleaseSysCache(tuple);
    return found;
  });
}

Declined unsupported(const Aggref* aggregate) {
  return {format_text("aggregate {} is not available on the device",
                      pg::call(format_procedure, aggregate->aggfnoid))};
}

Expr* argument_of(const Aggref* aggregate) {
  return pg::as<TargetEntry>(linitial(aggregate->args))->expr;
}

// The state that `make` builds from a group and its count of inputs, or NULL if it had none.
template <typename Make>
OutputReader unless_empty(SinkBuilder& sink, NodeId input, Make make) {
  return [count = sink.count(input), make](const GroupRow& row) -> std::optional<Datum> {
    if (row.sum(count) == 0) return std::nullopt;
    return make(row, row.sum(count));
  };
}

struct LimbSum {
  std::vector<size_t> limbs;
  int scale = 0;
  std::optional<size_t> scale_key;

  [[nodiscard]] Scaled read(const GroupRow& row) const {
    Wide total = 0;
    for (size_t index = 0; index < limbs.size(); ++index)
      total += Wide{row.sum(limbs[index])} << 32 * index;
    return {total, scale_key ? static_cast<int>(row.key(*scale_key)) : scale};
  }
};

std::vector<size_t> three_limbs(SinkBuilder& sink, std::string_view function, NodeId value) {
  const auto limb = [&](int index) {
    return sink.sum(
        sink.graph().call(function, kInteger, {value, sink.graph().literal(index)}, kDoubts));
  };
  return {limb(0), limb(1), limb(2)};
}

LimbSum exact_sum(SinkBuilder& sink, NodeId input) {
  Graph& graph = sink.graph();
  if (graph.type(input) == kInteger || is_decimal(graph.type(input))) {
    return {{sink.sum(graph.call("low_limb", kInteger, {input})),
             sink.sum(graph.call("high_limb", kInteger, {input}))},
            graph.type(input).scale};
  }
  // Values of different scales go to different groups, which the final step adds up.
  const NodeId wide = widen(graph, input);
  return {three_limbs(sink, "numeric_limb", wide), 0,
          sink.key(graph.call("numeric_word", kInteger, {wide, graph.literal(0)}))};
}

OutputReader lower_sum(SinkBuilder& sink, NodeId input, StateKind kind) {
  return unless_empty(sink, input,
                      [kind, sum = exact_sum(sink, input)](const GroupRow& row, int64_t count) {
                        return serialised_state(kind, count, sum.read(row), std::nullopt);
                      });
}

OutputReader lower_variance(SinkBuilder& sink, NodeId input, StateKind kind) {
  const Type type = sink.graph().type(input);
  if (type != kInteger && !is_decimal(type))
    throw Declined{"the device computes a variance only for a fixed scale"};
  const LimbSum squares{three_limbs(sink, "square_limb", input), 2 * type.scale};
  return unless_empty(
      sink, input,
      [kind, sum = exact_sum(sink, input), squares](const GroupRow& row, int64_t count) {
        return serialised_state(kind, count, sum.read(row), squares.read(row));
      });
}

OutputReader lower_float_sum(SinkBuilder& sink, NodeId input, Oid transition) {
  if (sink.graph().type(input) != kFloat)
    throw Declined{"it needs the last digits of a function that devices only approximate"};
  const size_t sum = sink.float_sum(sink.graph().call(
      transition == F_FLOAT4PL ? "float4_summand" : "float8_summand", kInteger, {input}, kDoubts));
  return unless_empty(sink, input, [sum, transition](const GroupRow& row, int64_t count) {
    if (transition == F_FLOAT4PL) return Float4GetDatum(static_cast<float>(row.float_sum(sum)));
    return transition == F_FLOAT8PL ? Float8GetDatum(row.float_sum(sum))
                                    : float_average_array(count, row.float_sum(sum));
  });
}

OutputReader lower_extreme(SinkBuilder& sink, NodeId input, const Aggref* aggregate,
                           Oid sort_operator) {
  Packed packed = pack(sink.graph(), input, pg::type_of(argument_of(aggregate)), 1);
  Oid family = InvalidOid;
  Oid type = InvalidOid;
  int16 strategy = 0;
  if (!packed.is_ordered ||
      !pg::call(get_ordering_op_properties, sort_operator, &family, &type, &strategy))
    throw unsupported(aggregate);
  const bool is_minimum = strategy == BTLessStrategyNumber;
  const size_t word = sink.maximum(sink.graph().call(
      is_minimum ? "minimum_candidate" : "maximum_candidate", kInteger, packed.words));
  return unless_empty(sink, input,
                      [word, is_minimum, unpack = std::move(packed.unpack)](const GroupRow& row,
                                                                            int64_t /*count*/) {
                        const int64_t value =
                            row.maximum(word) ^ (is_minimum ? INT64_MAX : INT64_MIN);
                        return unpack({&value, 1});
                      });
}

}  // namespace

NodeId filtered_input(Lowering& lowering, const Aggref* aggregate) {
  Graph& graph = lowering.graph();
  const NodeId value =
      aggregate->args == NIL ? graph.literal(1) : lowering.lower(argument_of(aggregate));
  if (aggregate->aggfilter == nullptr) return value;
  return graph.choose(lowering.lower_as(aggregate->aggfilter, kBoolean), value,
                      graph.null(graph.type(value)));
}

bool is_float_sum(const Aggref* aggregate) {
  const Oid function = aggregate->aggfnoid;
  return function == F_SUM_FLOAT4 || function == F_SUM_FLOAT8 || function == F_AVG_FLOAT4 ||
         function == F_AVG_FLOAT8;
}

OutputReader lower_aggregate(Lowering& lowering, SinkBuilder& sink, const Aggref* aggregate) {
  const Definition definition = look_up(aggregate);
  if (definition.transition == InvalidOid || list_length(aggregate->args) > 1)
    throw unsupported(aggregate);
  const NodeId input = filtered_input(lowering, aggregate);
  if (definition.sort_operator != InvalidOid)
    return lower_extreme(sink, input, aggregate, definition.sort_operator);
  if (is_float_sum(aggregate)) return lower_float_sum(sink, input, definition.transition);
  switch (definition.transition) {
    case F_INT8INC:
    case F_INT8INC_ANY: {
      const size_t count = sink.graph()[input].op == Op::Literal ? sink.sum(sink.graph().literal(1))
                                                                 : sink.count(input);
      return [count](const GroupRow& row) { return Int64GetDatum(row.sum(count)); };
    }
    case F_INT2_SUM:
    case F_INT4_SUM:
      return unless_empty(sink, input,
                          [sum = sink.sum(input)](const GroupRow& row, int64_t /*count*/) {
                            return Int64GetDatum(row.sum(sum));
                          });
    case F_INT2_AVG_ACCUM:
    case F_INT4_AVG_ACCUM:
      return unless_empty(sink, input, [sum = sink.sum(input)](const GroupRow& row, int64_t count) {
        return count_and_sum_array(count, row.sum(sum));
      });
    case F_INT8_AVG_ACCUM: return lower_sum(sink, input, StateKind::Integer);
    case F_NUMERIC_AVG_ACCUM: return lower_sum(sink, input, StateKind::Numeric);
    case F_INT2_ACCUM:
    case F_INT4_ACCUM: return lower_variance(sink, input, StateKind::Integer);
    case F_INT8_ACCUM:
    case F_NUMERIC_ACCUM: return lower_variance(sink, input, StateKind::Numeric);
    default: throw unsupported(aggregate);
  }
}

}  // namespace offload
