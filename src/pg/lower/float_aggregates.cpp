#include "pg/lower/float_aggregates.h"

#include "pg/compat/versions.h"
#include "pg/lower/own_functions.h"

extern "C" {
#include <access/htup_details.h>
#include <access/transam.h>
#include <catalog/namespace.h>
#include <catalog/pg_aggregate.h>
#include <catalog/pg_namespace_d.h>
#include <catalog/pg_proc.h>
#include <utils/fmgroids.h>
#include <utils/syscache.h>
}

namespace offload {
namespace {

// The function with the same name and arguments in that schema.
Oid namesake_in(Oid schema, Oid function) {
  HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (tuple == nullptr) return InvalidOid;
  const auto* entry = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
  const Oid namesake =
      GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, NameGetDatum(&entry->proname),
                      PointerGetDatum(&entry->proargtypes), ObjectIdGetDatum(schema));
  ReleaseSysCache(tuple);
  return namesake;
}

Oid transition_of(Oid aggregate) {
  return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtransfn, ObjectIdGetDatum(aggregate));
}

}  // namespace

std::optional<FloatAggregate> float_aggregate_of(Oid function) {
  if (function >= FirstGenbkiObjectId) {
    if (!pg::call(belongs_to_extension, function)) return std::nullopt;
    function = pg::call(namesake_in, PG_CATALOG_NAMESPACE, function);
  }
  if (function == F_AVG_FLOAT4 || function == F_AVG_FLOAT8) return FloatAggregate::Average;
  switch (pg::call(transition_of, function)) {
    case F_FLOAT4PL:
    case F_FLOAT8PL: return FloatAggregate::Sum;
    case F_FLOAT4_ACCUM:
    case F_FLOAT8_ACCUM: return FloatAggregate::Variance;
    case F_FLOAT8_REGR_ACCUM: return FloatAggregate::Regression;
    default: return std::nullopt;
  }
}

Oid stock_twin_of(Oid function) {
  return function < FirstGenbkiObjectId ? function
                                        : pg::call(namesake_in, PG_CATALOG_NAMESPACE, function);
}

bool is_stock_float_aggregate(Oid function) {
  return function < FirstGenbkiObjectId && float_aggregate_of(function);
}

Oid exact_twin_of(Oid stock) {
  const Oid twin = pg::call(namesake_in, pg::call(get_namespace_oid, "offload", true), stock);
  // A plan is checked for the twin's privileges alone, and may be run by any role.
  const bool may_stand_in = pg::call([&] {
    return belongs_to_extension(twin) && pg::may_execute(twin, ACL_ID_PUBLIC) &&
           pg::may_execute(stock, ACL_ID_PUBLIC);
  });
  return may_stand_in ? twin : InvalidOid;
}

}  // namespace offload
