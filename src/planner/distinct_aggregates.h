// Aggregates with DISTINCT. Their arguments become further keys of the device's groups.
#pragma once

#include <vector>

#include "postgres/nodes.h"

extern "C" {
#include <nodes/pathnodes.h>
}

namespace offload {

struct DistinctAggregates {
  std::vector<Expr*> further_keys;
  // If there are any: each was a count(DISTINCT) of the one further key, and is now a plain count.
  // If not, the device gives only keys, and PostgreSQL aggregates those.
  std::vector<int> counts;  // by aggno
  List* clauses = NIL;      // of the query's own GROUP BY
  double groups = 1;        // estimated, for those clauses
};

// Changes the aggregates to read the further keys. Throws Declined.
DistinctAggregates rewrite_distinct_aggregates(const std::vector<Aggref*>& aggregates);

// How the values of a further key are compared. Throws Declined.
SortGroupClause* clause_for_key(const Expr* key, Index reference);

}  // namespace offload
