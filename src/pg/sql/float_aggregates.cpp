// The support functions of offload.sum and its kin; see pg/lower/float_state.h.
#include <new>

#include "pg/compat/result_set.h"
#include "pg/lower/float_state.h"

extern "C" {
#include <utils/lsyscache.h>
}

namespace offload {
namespace {

FloatState* state_in(FunctionCallInfo fcinfo, int argument) {
  return PG_ARGISNULL(argument) ? nullptr
                                : reinterpret_cast<FloatState*>(PG_GETARG_POINTER(argument));
}

FloatState* keep(FloatState state) {
  return new (pg::call(palloc, sizeof state)) FloatState(std::move(state));
}

// Unless an input is null, has `change` work on the state, in the memory that lasts for its group.
template <typename Change>
Datum change_state(FunctionCallInfo fcinfo, Change change) {
  MemoryContext of_group = nullptr;
  if (AggCheckCallContext(fcinfo, &of_group) == 0)
    elog(ERROR, "aggregate function called in non-aggregate context");
  FloatState* state = state_in(fcinfo, 0);
  if (!PG_ARGISNULL(1) && !PG_ARGISNULL(PG_NARGS() - 1)) {
    pg::enter([&] {
      const pg::MemoryScope scope(of_group);
      change(state);
    });
  }
  fcinfo->isnull = state == nullptr;
  return PointerGetDatum(state);
}

Datum add_input(FunctionCallInfo fcinfo, FloatAggregate kind, bool is_real) {
  return change_state(fcinfo, [&](FloatState*& state) {
    if (state == nullptr) state = keep(FloatState(kind));
    // A regression's first argument is y.
    if (kind == FloatAggregate::Regression)
      return state->add_pair(PG_GETARG_FLOAT8(2), PG_GETARG_FLOAT8(1));
    state->add(is_real ? PG_GETARG_FLOAT4(1) : PG_GETARG_FLOAT8(1));
  });
}

}  // namespace

OFFLOAD_SQL_FUNCTION(offload_float4_sum_accum) {
  return add_input(fcinfo, FloatAggregate::Sum, true);
}
OFFLOAD_SQL_FUNCTION(offload_float8_sum_accum) {
  return add_input(fcinfo, FloatAggregate::Sum, false);
}
OFFLOAD_SQL_FUNCTION(offload_float4_avg_accum) {
  return add_input(fcinfo, FloatAggregate::Average, true);
}
OFFLOAD_SQL_FUNCTION(offload_float8_avg_accum) {
  return add_input(fcinfo, FloatAggregate::Average, false);
}
OFFLOAD_SQL_FUNCTION(offload_float4_var_accum) {
  return add_input(fcinfo, FloatAggregate::Variance, true);
}
OFFLOAD_SQL_FUNCTION(offload_float8_var_accum) {
  return add_input(fcinfo, FloatAggregate::Variance, false);
}
OFFLOAD_SQL_FUNCTION(offload_float8_regr_accum) {
  return add_input(fcinfo, FloatAggregate::Regression, false);
}

OFFLOAD_SQL_FUNCTION(offload_float_combine) {
  return change_state(fcinfo, [&](FloatState*& state) {
    if (state != nullptr) return state->add(*state_in(fcinfo, 1));
    state = keep(*state_in(fcinfo, 1));
  });
}

OFFLOAD_SQL_FUNCTION(offload_float_serialize) {
  return pg::enter([&] { return state_in(fcinfo, 0)->serialised(); });
}

OFFLOAD_SQL_FUNCTION(offload_float_deserialize) {
  return pg::enter(
      [&] { return PointerGetDatum(keep(FloatState::deserialised(PG_GETARG_DATUM(0)))); });
}

OFFLOAD_SQL_FUNCTION(offload_float4_sum) {
  return pg::enter([&] { return Float4GetDatum(state_in(fcinfo, 0)->sum<float>()); });
}

OFFLOAD_SQL_FUNCTION(offload_float8_sum) {
  return pg::enter([&] { return Float8GetDatum(state_in(fcinfo, 0)->sum<double>()); });
}

// Hands the state to PostgreSQL's final function of the same name as the one that was called.
OFFLOAD_SQL_FUNCTION(offload_float_final) {
  FmgrInfo* own = fcinfo->flinfo;
  if (own->fn_extra == nullptr) {
    auto* stock = static_cast<FmgrInfo*>(MemoryContextAlloc(own->fn_mcxt, sizeof(FmgrInfo)));
    fmgr_info_cxt(fmgr_internal_function(get_func_name(own->fn_oid)), stock, own->fn_mcxt);
    own->fn_extra = stock;
  }
  LOCAL_FCINFO(inner, 1);
  InitFunctionCallInfoData(*inner, static_cast<FmgrInfo*>(own->fn_extra), 1, InvalidOid, nullptr,
                           nullptr);
  inner->args[0] = {pg::enter([&] { return state_in(fcinfo, 0)->stock_state(); }), false};
  const Datum result = FunctionCallInvoke(inner);
  fcinfo->isnull = inner->isnull;
  return result;
}

}  // namespace offload
