// A statement's shape is its stock plan without the constants, with the magnitudes of its cost and
// of its tables. So a table that doubles, is vacuumed or gets an index gives it a new history.
#pragma once

#include "optimizer/query_history.h"
#include "pg/compat/base.h"

extern "C" {
#include <nodes/params.h>
#include <nodes/plannodes.h>
}

namespace offload {

struct TableSizes {
  double pages = 0;
  double all_visible_pages = 0;
};

struct QueryShape {
  uint64_t hash = 0;
  QueryFacts facts;        // the facts that follow from the constants alone
  List* parameters = NIL;  // the parameters' numbers
  // The executor prunes partitions, so the estimate includes some that it does not read.
  bool is_pruned_later = false;
};

// A cursor's reader may stop at any row.
QueryShape shape_of(const PlannedStmt* statement, TableSizes tables, bool is_cursor);

// Adds the values of these parameters to a hash of constants.
uint64_t with_parameters(uint64_t constants, const List* numbers, ParamListInfo values);

}  // namespace offload
