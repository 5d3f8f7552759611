// Aggregates are known by their transition function, because those with the same one share a state.
#include "lowering/aggregates.h"

#include "lowering/extremes.h"
#include "lowering/float_aggregates.h"
#include "lowering/float_moments.h"
#include "lowering/limb_sums.h"
#include "lowering/registry.h"
#include "postgres/versions.h"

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

NodeId filtered_argument(Lowering& lowering, const Aggref* aggregate, int position) {
  Graph& graph = lowering.graph();
  const NodeId value =
      aggregate->args == NIL
          ? graph.literal(1)
          : lowering.lower(pg::as<TargetEntry>(list_nth(aggregate->args, position))->expr);
  if (aggregate->aggfilter == nullptr) return value;
  return graph.choose(lowering.lower_as(aggregate->aggfilter, kBoolean), value,
                      graph.null(graph.type(value)));
}

NodeId exact_float(const Graph& graph, NodeId input) {
  if (graph.type(input) == kFloat) return input;
  throw Declined{"it needs the last digits of a function that devices only approximate"};
}

OutputReader count_reader(size_t count) {
  return [count](const GroupRow& row) { return Int64GetDatum(row.count(count)); };
}

OutputReader lower_sum(SinkBuilder& sink, NodeId input, StateKind kind) {
  return unless_empty(sink, input,
                      [kind, sum = quickest_sum(sink, input)](const GroupRow& row, int64_t count) {
                        return serialised_state(kind, count, sum.read(row), std::nullopt);
                      });
}

OutputReader lower_variance(SinkBuilder& sink, NodeId input, StateKind kind) {
  const ProductSum squares = square_sum(sink, input, kind == StateKind::Integer);
  return unless_empty(
      sink, input,
      [kind, sum = exact_sum(sink, input), squares](const GroupRow& row, int64_t count) {
        return serialised_state(kind, count, sum.read(row), squares.read(row));
      });
}

OutputReader lower_pair(Lowering& lowering, SinkBuilder& sink, const Aggref* aggregate) {
  Graph& graph = lowering.graph();
  const NodeId y = exact_float(graph, filtered_argument(lowering, aggregate, 0));
  const NodeId x = exact_float(graph, filtered_argument(lowering, aggregate, 1));
  const auto paired = [&](NodeId value, NodeId other) {
    return graph.choose(graph.is_null(other), graph.null(kFloat), value);
  };
  if (aggregate->aggfnoid != F_REGR_COUNT)
    return lower_regression(sink, paired(x, y), paired(y, x));
  sink.count(x);  // PostgreSQL evaluates x, which may fail, even where y is null
  return count_reader(sink.count(paired(x, y)));
}

OutputReader lower_interval_sum(SinkBuilder& sink, NodeId input, bool is_average) {
  const auto part = [&](int index) {
    return exact_sum(
        sink, sink.graph().call("interval_word", kInteger, {input, sink.graph().literal(index)}));
  };
  return unless_empty(sink, input,
                      [months = part(0), days = part(1), time = part(2), is_average](
                          const GroupRow& row, int64_t count) {
                        const Datum sum =
                            interval_datum({months.read(row).mantissa, days.read(row).mantissa,
                                            time.read(row).mantissa});
                        return is_average ? interval_average_state(count, sum) : sum;
                      });
}

}  // namespace

NodeId filtered_input(Lowering& lowering, const Aggref* aggregate) {
  return filtered_argument(lowering, aggregate, 0);
}

OutputReader lower_aggregate(Lowering& lowering, SinkBuilder& sink, const GroupOutput& output) {
  const auto* aggregate = pg::as<Aggref>(output.expression);
  const std::optional<FloatAggregate> of_floats = float_aggregate_of(aggregate->aggfnoid);
  if (of_floats == FloatAggregate::Regression || aggregate->aggfnoid == F_REGR_COUNT)
    return lower_pair(lowering, sink, aggregate);
  if (of_floats) {
    return lower_float_aggregate(
        sink, exact_float(sink.graph(), filtered_input(lowering, aggregate)), *of_floats);
  }
  const Definition definition = look_up(aggregate);
  if (definition.transition == InvalidOid || list_length(aggregate->args) > 1)
    throw unsupported(aggregate);
  const NodeId input = filtered_input(lowering, aggregate);
  if (definition.sort_operator != InvalidOid) {
    return lower_extreme(sink, input, aggregate,
                         pg::call(pg::is_less_than, definition.sort_operator), output.text_words);
  }
  if (aggregate->aggfnoid == F_AVG_INTERVAL || aggregate->aggfnoid == F_SUM_INTERVAL)
    return lower_interval_sum(sink, input, aggregate->aggtranstype != INTERVALOID);
  switch (definition.transition) {
    case F_INT8INC:
    case F_INT8INC_ANY:
      if (sink.graph()[input].op != Op::Literal) return count_reader(sink.count(input));
      return [](const GroupRow& row) { return Int64GetDatum(row.sum(0)); };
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
