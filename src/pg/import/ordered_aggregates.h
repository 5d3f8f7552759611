// Aggregates whose value depends on an order: percentiles, mode, and those that collect their
// inputs.
#pragma once

#include "pg/import/operators.h"

namespace offload {

// Returns the order of the aggregate's DISTINCT, or else that of its ORDER BY.
std::vector<SortKey> sort_keys_of(const Aggref* aggregate);
// Throws Declined for an aggregate with ORDER BY or WITHIN GROUP that cannot be offloaded.
void check_ordered_aggregate(const Aggref* aggregate);

// Turns `(array_agg(x ORDER BY y))[n]` into an aggregate that has n as its direct argument. Returns
// null for any other expression.
Aggref* as_element_aggregate(const Expr* expression);

// Returns whether the aggregate takes its value from the rows at certain positions in its order.
bool picks_rows(const Aggref* aggregate);
// Throws Declined unless the planner knows those positions.
void check_picking_aggregate(const Aggref* aggregate);
// Returns the grouping with windows under it in place of the aggregates that pick rows.
const Operator* expand_picking_aggregates(OperatorPool& pool, const Operator& op);

// Returns whether the aggregate builds an array, a text or a document, with ORDER BY or DISTINCT.
bool collects_rows(const Aggref* aggregate);
// Returns an operator whose columns are the keys and then the aggregate. It lacks the groups of
// which FILTER keeps no row.
const Operator* collect_on_host(OperatorPool& pool, const Operator& grouping,
                                const Aggref* aggregate);

}  // namespace offload
