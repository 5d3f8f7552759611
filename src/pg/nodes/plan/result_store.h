#pragma once

#include "pg/nodes/plan/run_context.h"
#include "pg/nodes/plan/sorted_runs.h"

namespace offload {

// What LIMIT and OFFSET leave of the sorted rows.
struct RowLimit {
  int64_t offset = 0;
  std::optional<int64_t> count;
  bool keeps_ties = false;

  // Returns how many rows of the order the limit needs, or 0 for all.
  [[nodiscard]] int64_t end() const {
    return count && *count <= INT64_MAX - offset ? offset + *count : 0;
  }
};

// A result's columns, in their order, in memory or on disk. The outputs are computed from them as
// each row is returned. It allocates in the memory context in which it was made.
class ResultStore {
 public:
  explicit ResultStore(const LoweredResult& result);

  void start(RowLimit limit);
  // Takes the values of the step's fields. Rows from the device come in runs, which it may have
  // sorted.
  void add(RunContext& run, std::span<const NullableDatum> fields, bool is_from_device);
  void end_run();
  // Returns how many of the device's first rows OFFSET is sure to skip, with nothing to compute.
  [[nodiscard]] uint64_t unwanted_rows() const;
  void note_dropped(uint64_t rows) { limit_.offset -= static_cast<int64_t>(rows); }
  // Stock computes the outputs of the rows that OFFSET skips, with their errors and effects.
  void finish(ProjectionInfo* outputs, StepCounters& counters);
  void clear();

  [[nodiscard]] RowLimit limit() const { return limit_; }
  [[nodiscard]] int64_t size() const { return tuplestore_tuple_count(rows_); }
  // Returns null at the end. Raises PostgreSQL's errors.
  TupleTableSlot* next(bool is_forward);
  void rewind() { pg::call(tuplestore_rescan, rows_); }

 private:
  NullableDatum column_value(RunContext& run, size_t index, NullableDatum field);
  bool is_tie(TupleTableSlot* left, TupleTableSlot* right);

  const LoweredResult& result_;
  MemoryContext memory_;
  // A row has the columns, and then the sort keys that are none of those.
  TupleTableSlot* incoming_;
  TupleTableSlot* stored_;
  std::vector<AttrNumber> key_positions_;
  std::vector<ExprState*> computed_keys_;
  std::vector<ExprState*> system_columns_;
  RowLimit limit_;
  std::optional<SortedRuns> runs_;
  Tuplesortstate* sort_ = nullptr;
  uint64_t rows_to_sort_ = 0;
  Tuplestorestate* rows_ = nullptr;
};

}  // namespace offload
