// A statement's shape is its stock plan without the constants, with the magnitudes of its cost and
// of its tables. So a table that doubles, is vacuumed or gets an index gives it a new history.
#pragma once

#include <vector>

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
  QueryFacts facts;              // of the constants alone
  List* parameters = NIL;        // their numbers
  bool is_pruned_later = false;  // so the estimate is for partitions that it does not read
};

// A cursor's reader may stop at any row.
QueryShape shape_of(const PlannedStmt* statement, TableSizes tables, bool is_cursor);

// Adds the values of these parameters to a hash of constants.
uint64_t with_parameters(uint64_t constants, const List* numbers, ParamListInfo values);

}  // namespace offload
