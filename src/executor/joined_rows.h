// The rows that a kernel has joined, for an OffloadJoin that returns them.
#pragma once

#include "executor/route.h"
#include "lowering/joined_rows.h"
#include "protocol/messages.h"

namespace offload {

class JoinedRows {
 public:
  // `route` leads from the top hash join to the node that gives the outer side's rows. Allocates in
  // the current memory context.
  JoinedRows(const Route& route, int columns);

  // Adds the inner sides' columns to the pipeline's rows, or returns false if its sink takes them
  // all. Throws Declined.
  bool lower(Lowering& lowering);
  void receive(const JobResult& result);

  // Positions come in ascending order within a result.
  void start_with(TupleTableSlot* outer_row, uint64_t position);
  // Stores that outer row's next match, or returns false.
  bool next(TupleTableSlot* slot);
  void clear() { next_ = end_ = 0; }

 private:
  struct Column {
    Var* source;
    std::optional<ReturnedColumn> returned;  // empty for a column of the outer side
  };

  std::vector<Column> columns_;
  MemoryContext row_memory_;
  size_t row_words_ = 0;
  std::vector<uint64_t> words_;
  std::string heap_;
  std::vector<std::pair<uint64_t, size_t>>
      order_;  // each row's position, and where its words start
  TupleTableSlot* outer_row_ = nullptr;
  size_t next_ = 0;
  size_t end_ = 0;
};

}  // namespace offload
