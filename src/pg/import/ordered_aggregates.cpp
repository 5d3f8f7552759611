#include "pg/import/ordered_aggregates.h"

extern "C" {
#include <catalog/pg_aggregate.h>
#include <optimizer/optimizer.h>
}

namespace offload {

std::vector<SortKey> sort_keys_of(const Aggref* aggregate) {
  std::vector<SortKey> keys;
  for (auto* clause : pg::elements<SortGroupClause>(
           aggregate->aggdistinct != NIL ? aggregate->aggdistinct : aggregate->aggorder)) {
    Expr* value = pg::call(get_sortgroupclause_tle, clause, aggregate->args)->expr;
    keys.push_back({value, clause->sortop, pg::collation_of(value), clause->nulls_first});
  }
  return keys;
}

void check_ordered_aggregate(const Aggref* aggregate) {
  if ((aggregate->aggkind == AGGKIND_NORMAL && aggregate->aggorder == NIL) ||
      collects_rows(aggregate))
    return;
  if (!picks_rows(aggregate))
    throw Declined{
        "one of its aggregates is not available on the device with ORDER BY or WITHIN GROUP"};
  check_picking_aggregate(aggregate);
}

}  // namespace offload
