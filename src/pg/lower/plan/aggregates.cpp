#include "pg/lower/plan/aggregates.h"

#include "pg/compat/memory.h"
#include "pg/lower/float_aggregates.h"
#include "pg/lower/plan/fields.h"
#include "pg/lower/registry.h"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_aggregate.h>
#include <utils/datum.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

constexpr std::array<std::string_view, 8> kSums{"sum",     "avg",    "variance",    "var_samp",
                                                "var_pop", "stddev", "stddev_samp", "stddev_pop"};

LoweredAggregate lower_count(GroupWords& sink, const std::vector<NodeId>& values) {
  Graph& graph = sink.graph();
  LoweredAggregate count{.add = [](HostTotal&, std::span<const Datum>, MemoryContext) {}};
  std::optional<GroupWord> nulls;
  if (!values.empty()) {
    // PostgreSQL evaluates both of regr_count's inputs, either of which may fail.
    const auto is_null = [&](NodeId value) {
      return graph.call("bool_to_long", kInteger, {graph.is_null(value)});
    };
    nulls = values.size() == 1 ? sink.nulls(values[0])
                               : sink.sum(graph.call("bitwise_or", kInteger,
                                                     {is_null(values[0]), is_null(values[1])}));
  }
  count.value = [=](Graph& later) {
    return nulls ? read_count(later, *nulls) : later.word(kRowCount);
  };
  count.finish = [=](const GroupRow& row, const HostTotal& total) {
    return NullableDatum{Int64GetDatum(total.count + (nulls ? row.count(*nulls) : row[kRowCount]))};
  };
  return count;
}

}  // namespace

Oid sort_operator_of(Oid aggregate) {
  return pg::call([&] {
    return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(aggregate));
  });
}

void keep_total(Datum& total, Datum value, RawFormat format, MemoryContext memory) {
  const pg::MemoryScope scope(memory);
  const Datum earlier =
      std::exchange(total, pg::call(datumCopy, value, format.by_value, format.length));
  if (!format.by_value && earlier != 0) pfree(DatumGetPointer(earlier));
}

std::vector<Expr*> inputs_of(const Aggref* aggregate) {
  std::vector<Expr*> inputs;
  for (const TargetEntry* entry : pg::elements<TargetEntry>(aggregate->args))
    inputs.push_back(entry->expr);
  // Only whether the input is null counts, which can be told of any type.
  if (aggregate->aggfnoid == F_COUNT_ANY && !is_computable(pg::type_of(inputs[0])))
    inputs = {pg::make_case(pg::make_null_test(inputs[0], IS_NOT_NULL), pg::make_boolean(true))};
  if (aggregate->aggfilter == nullptr) return inputs;
  if (inputs.empty()) inputs.push_back(pg::make_boolean(true));
  for (Expr*& input : inputs) input = pg::make_case(aggregate->aggfilter, input);
  return inputs;
}

LoweredAggregate lower_aggregate(GroupWords& sink, const AggregateInput& input) {
  const Oid function = input.aggregate->aggfnoid;
  if (function == F_COUNT_ || function == F_COUNT_ANY || function == F_REGR_COUNT)
    return lower_count(sink, input.values);
  if (float_aggregate_of(function)) return lower_float_aggregate(sink, input);

  if (function < FirstGenbkiObjectId && input.values.size() == 1) {
    if (const Oid ordering = sort_operator_of(function); ordering != InvalidOid)
      return lower_extreme(sink, input, ordering);
    const auto* name =
        std::ranges::find(kSums, std::string_view(pg::call(get_func_name, function)));
    const Oid type = sql_type(linitial_oid(input.aggregate->aggargtypes)).oid;
    if (name != kSums.end() && type == INTERVALOID)
      return lower_interval_sum(sink, input.values[0], *name == "avg");
    if (name != kSums.end()) return lower_exact_sum(sink, input.values[0], type, *name);
  }
  throw Declined{format_text("aggregate {} is not available on the device",
                             pg::call(format_procedure, function))};
}

}  // namespace offload
