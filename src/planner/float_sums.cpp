#include "planner/float_sums.h"

#include "lowering/float_aggregates.h"
#include "lowering/lowering.h"
#include "postgres/settings.h"

namespace offload {
namespace {

// Null unless the node calls one of PostgreSQL's own aggregates of floats.
Oid* stock_float_function(Node* node) {
  Oid* function = IsA(node, Aggref)       ? &pg::as<Aggref>(node)->aggfnoid
                  : IsA(node, WindowFunc) ? &pg::as<WindowFunc>(node)->winfnoid
                                          : nullptr;
  return function != nullptr && is_stock_float_aggregate(*function) ? function : nullptr;
}

}  // namespace

void check_float_sum(const Aggref* aggregate, FloatSums allowed) {
  if (!float_aggregate_of(aggregate->aggfnoid)) return;
  if (!settings::float_aggregates()) throw Declined{"pg_offload.float_aggregates is off"};
  if (!is_stock_float_aggregate(aggregate->aggfnoid)) return;
  if (exact_twin_of(aggregate->aggfnoid) == InvalidOid) {
    throw Declined{
        "this database has no exact aggregate of floats in place of PostgreSQL's",
        "Run ALTER EXTENSION pg_offload UPDATE, and let PUBLIC execute both aggregates."};
  }
  if (allowed != FloatSums::OnTrial) {
    throw Declined{
        "the statement has an aggregate of floats that must stay PostgreSQL's, since it has ORDER "
        "BY, is within a function, or is for a foreign server"};
  }
}

bool has_stock_float_sum(const void* expressions) {
  return pg::any_node(expressions,
                      [](Node* node) { return stock_float_function(node) != nullptr; });
}

void use_exact_float_sums(Query* query) {
  pg::for_each_query_node(query, [](Node* node) {
    Oid* function = stock_float_function(node);
    if (function == nullptr || (IsA(node, Aggref) && pg::as<Aggref>(node)->aggorder != NIL)) return;
    if (const Oid twin = exact_twin_of(*function); twin != InvalidOid) *function = twin;
  });
}

}  // namespace offload
