#include "pg/nodes/plan/host_tasks.h"

#include "pg/compat/memory.h"
#include "pg/lower/plan/host_values.h"
#include "pg/nodes/argument_values.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_aggregate.h>
#include <executor/executor.h>
#include <utils/array.h>
#include <utils/datum.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

using Values = std::vector<NullableDatum>;
using Emit = std::function<void(std::span<const NullableDatum>)>;

// The outputs of each of a result's rows, which last until the next row's.
class InputRows {
 public:
  InputRows(RunContext& run, const LoweredResult& input, ResultStore& rows)
      : run_(run), rows_(rows), memory_(pg::make_scratch_context()), values_(input.outputs.size()) {
    for (Expr* output : input.outputs) {
      if (!waiting_subqueries(output, run.expressions).empty())
        throw Fallback{"a function that the device lacks needs a subquery that has not run"};
      pg::call(fix_opfuncids, pg::as<Node>(output));
      states_.push_back(pg::call(ExecInitExpr, output, nullptr));
    }
  }

  void for_each(const std::function<void(Values&)>& visit) {
    ExprContext* context = run_.expressions;
    while ((context->ecxt_scantuple = pg::call([&] { return rows_.next(true); })) != nullptr) {
      pg::check_for_interrupts();
      run_.connection.check_deadline();
      MemoryContextReset(memory_);
      const pg::MemoryScope scope(memory_);
      values_.resize(states_.size());
      RunContext::attempt([&] {
        for (size_t index = 0; index < states_.size(); ++index)
          values_[index].value =
              pg::call(ExecEvalExpr, states_[index], context, &values_[index].isnull);
      });
      visit(values_);
    }
  }

 private:
  RunContext& run_;
  ResultStore& rows_;
  MemoryContext memory_;
  std::vector<ExprState*> states_;
  Values values_;
};

NullableDatum copy_of(NullableDatum value, const Expr* like, MemoryContext memory) {
  if (value.isnull) return value;
  const RawFormat format = RawFormat::of(pg::type_of(like));
  const pg::MemoryScope scope(memory);
  return {pg::call(datumCopy, value.value, format.by_value, format.length)};
}

FmgrInfo function_of(Oid function) {
  FmgrInfo info;
  pg::call(fmgr_info, function, &info);
  return info;
}

bool holds(FmgrInfo& comparison, Oid collation, Datum left, Datum right) {
  return DatumGetBool(pg::call(FunctionCall2Coll, &comparison, collation, left, right));
}

void rank(const HostOperator& host, InputRows& rows, const Emit& emit) {
  const SortKey& key = host.order.front();
  FmgrInfo precedes = function_of(pg::call(get_opcode, key.ordering));
  MemoryContext memory = pg::make_scratch_context();
  NullableDatum first = kNullDatum;
  int64_t count = 0;
  rows.for_each([&](Values& values) {
    if (values[0].isnull) return emit(std::array{kNullDatum, kNullDatum, kNullDatum});
    // In a few collations of ICU's, PostgreSQL's sort and its comparison disagree.
    if (first.isnull || holds(precedes, key.collation, first.value, values[0].value) ||
        holds(precedes, key.collation, values[0].value, first.value)) {
      MemoryContextReset(memory);
      first = copy_of(values[0], key.expression, memory);
      ++count;
    }
    emit(std::array{values[0], NullableDatum{Int64GetDatum(count)}, first});
  });
}

void unnest(InputRows& rows, const Emit& emit) {
  rows.for_each([&](Values& values) {
    if (values[0].isnull) return;
    ArrayIterator elements = pg::call(
        [&] { return array_create_iterator(DatumGetArrayTypeP(values[0].value), 0, nullptr); });
    NullableDatum element{};
    for (int64_t position = 1; pg::call(array_iterate, elements, &element.value, &element.isnull);
         ++position)
      emit(std::array{values[0], element, NullableDatum{Int64GetDatum(position)}});
  });
}

// Runs one of PostgreSQL's aggregates that keep their state in memory, and take nulls.
class Collector {
 public:
  explicit Collector(const Aggref* aggregate)
      : caller_(pg::make_node<WindowAggState>(T_WindowAggState)),
        collation_(aggregate->inputcollid) {
    caller_->curaggcontext = pg::make_scratch_context();
    const auto support = [&](int attribute) {
      return function_of(pg::call([&] {
        return GetSysCacheOid1(AGGFNOID, attribute, ObjectIdGetDatum(aggregate->aggfnoid));
      }));
    };
    transition_ = support(Anum_pg_aggregate_aggtransfn);
    final_ = support(Anum_pg_aggregate_aggfinalfn);
    // The transition and final functions ask their calls for the types of the arguments.
    std::vector<Expr*> arguments{
        pg::as<Expr>(pg::call(makeNullConst, INTERNALOID, -1, InvalidOid))};
    for (const TargetEntry* entry : pg::elements<TargetEntry>(aggregate->args)) {
      if (!entry->resjunk) arguments.push_back(entry->expr);
    }
    transition_.fn_expr =
        pg::as<Node>(pg::make_call(transition_.fn_oid, INTERNALOID, arguments, collation_));
    call_ =
        static_cast<FunctionCallInfo>(pg::call(palloc0, SizeForFunctionCallInfo(arguments.size())));
  }

  // The memory lasts until the next group starts.
  [[nodiscard]] MemoryContext memory() const { return caller_->curaggcontext; }
  void start() {
    MemoryContextReset(memory());
    state_ = kNullDatum;
  }
  void add(std::span<const NullableDatum> inputs) { state_ = invoke(transition_, inputs); }
  NullableDatum finish() { return state_.isnull ? kNullDatum : invoke(final_, {}); }

 private:
  NullableDatum invoke(FmgrInfo& function, std::span<const NullableDatum> inputs) {
    InitFunctionCallInfoData(*call_, &function, 1 + inputs.size(), collation_,
                             pg::as<Node>(caller_), nullptr);
    call_->args[0] = state_;
    std::ranges::copy(inputs, call_->args + 1);
    Datum result = 0;
    RunContext::attempt([&] { result = pg::call([&] { return FunctionCallInvoke(call_); }); });
    return {result, call_->isnull};
  }

  WindowAggState* caller_;  // the node that the functions take for their caller
  Oid collation_;
  FmgrInfo transition_;
  FmgrInfo final_;
  FunctionCallInfo call_;
  NullableDatum state_ = kNullDatum;
};

void collect(const HostOperator& host, InputRows& rows, const Emit& emit) {
  Collector collector(pg::as<Aggref>(host.expression));
  std::vector<FmgrInfo> equalities;
  equalities.reserve(host.equalities.size());
  for (const GroupKey& key : host.equalities)
    equalities.push_back(function_of(pg::call(get_opcode, key.equality)));
  const size_t keys = host.keys.size();
  Values group;  // the group's keys, and room for its value
  const auto is_in_group = [&](const Values& values) {
    for (size_t key = 0; key < keys; ++key) {
      if (group[key].isnull != values[key].isnull ||
          (!values[key].isnull && !holds(equalities[key], host.equalities[key].collation,
                                         group[key].value, values[key].value)))
        return false;
    }
    return true;
  };
  const auto end_group = [&] {
    if (group.empty()) return;
    group.back() = collector.finish();
    emit(group);
  };
  rows.for_each([&](Values& values) {
    if (group.empty() || !is_in_group(values)) {
      end_group();
      collector.start();
      group.resize(keys + 1);
      for (size_t key = 0; key < keys; ++key)
        group[key] = copy_of(values[key], host.keys[key], collector.memory());
    }
    for (int64_t repeats = DatumGetInt64(values[keys].value); repeats > 0; --repeats) {
      pg::check_for_interrupts();
      collector.add(std::span(values).subspan(keys + 1));
    }
  });
  end_group();
}

}  // namespace

void run_host_task(RunContext& run, const HostOperator& host, const LoweredResult& input,
                   ResultStore& rows, const Emit& emit) {
  InputRows inputs(run, input, rows);
  switch (host.task) {
    case HostOperator::Task::Compute: return inputs.for_each(emit);
    case HostOperator::Task::Rank: return rank(host, inputs, emit);
    case HostOperator::Task::Unnest: return unnest(inputs, emit);
    case HostOperator::Task::Aggregate: return collect(host, inputs, emit);
  }
}

}  // namespace offload
