#include "executor/joined_rows.h"

#include <algorithm>

#include "lowering/joined_table.h"
#include "postgres/memory.h"

namespace offload {

JoinedRows::JoinedRows(const Route& route, int columns) : row_memory_(pg::make_scratch_context()) {
  for (int column = 0; column < columns; ++column) {
    Expr* source = route.output(column);
    if (!IsA(source, Var)) throw std::logic_error("a join computes a column");
    columns_.push_back({pg::as<Var>(source)});
  }
}

bool JoinedRows::lower(Lowering& lowering) {
  std::optional<RowSink>& rows = lowering.scan().pipeline.rows;
  if (lowering.scan().pipeline.has_sink() && !(rows && rows->has_origin)) return false;
  if (!rows) rows = RowSink{true};
  for (Column& column : columns_) {
    if (column.source->varno >= joined_table(0))
      column.returned = lower_returned_column(lowering, &column.source->xpr);
  }
  row_words_ = rows->shape().words;
  return true;
}

// The jobs of a segment that was split may have pages that interleave.
void JoinedRows::receive(const JobResult& result) {
  words_ = result.words;
  heap_ = result.heap;
  order_.clear();
  for (size_t at = 0; at + row_words_ <= words_.size(); at += row_words_)
    order_.emplace_back(words_[at], at);
  if (!std::ranges::is_sorted(order_)) std::ranges::sort(order_);
  clear();
}

void JoinedRows::start_with(TupleTableSlot* outer_row, uint64_t position) {
  pg::call(slot_getallattrs, outer_row_ = outer_row);
  for (next_ = end_; next_ < order_.size() && order_[next_].first < position;) ++next_;
  for (end_ = next_; end_ < order_.size() && order_[end_].first == position;) ++end_;
}

bool JoinedRows::next(TupleTableSlot* slot) {
  if (next_ == end_) return false;
  const std::span row = std::span(words_).subspan(order_[next_++].second, row_words_);
  ExecClearTuple(slot);
  MemoryContextReset(row_memory_);
  const pg::MemoryScope scope(row_memory_);
  for (size_t index = 0; index < columns_.size(); ++index) {
    const auto& [source, returned] = columns_[index];
    const NullableDatum value = returned
                                    ? returned->read(row, heap_)
                                    : NullableDatum{outer_row_->tts_values[source->varattno - 1],
                                                    outer_row_->tts_isnull[source->varattno - 1]};
    slot->tts_values[index] = value.value;
    slot->tts_isnull[index] = value.isnull;
  }
  ExecStoreVirtualTuple(slot);
  return true;
}

}  // namespace offload
