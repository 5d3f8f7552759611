// Keeps the rows that a device has sorted, and merges them with those that PostgreSQL has.
//
// Each row is compared with the one before by PostgreSQL's own operators, so the order is exact
// however rough the device's was.
#pragma once

#include <vector>

#include "pg/compat/border.h"

extern "C" {
#include <executor/tuptable.h>
#include <utils/sortsupport.h>
#include <utils/tuplesort.h>
#include <utils/tuplestore.h>
}

namespace offload {

// The runs are allocated in the memory context in which this object was made.
class SortedRuns {
 public:
  SortedRuns(TupleDesc descriptor, std::vector<SortSupportData> keys);

  // Returns false, and does not take the row, if it sorts before the last of the present run.
  // The row is a virtual one.
  bool append(TupleTableSlot* row);
  void end_run() { is_in_run_ = false; }
  [[nodiscard]] size_t size() const { return runs_.size(); }

  // Returns all the rows in order, and is then empty. `others` has been sorted, or is null.
  Tuplestorestate* merge(Tuplesortstate* others);
  void clear();

 private:
  struct Run {
    Tuplestorestate* rows = nullptr;  // null for the rows that PostgreSQL has sorted
    TupleTableSlot* first = nullptr;
  };

  // These two raise PostgreSQL's errors.
  int compare(TupleTableSlot* left, TupleTableSlot* right);
  void keep_keys(TupleTableSlot* row);

  MemoryContext memory_;
  std::vector<SortSupportData> keys_;
  TupleTableSlot* last_;  // the keys of the row that was appended last, and nulls
  bool is_in_run_ = false;
  std::vector<Run> runs_;
};

}  // namespace offload
