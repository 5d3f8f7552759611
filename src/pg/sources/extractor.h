#pragma once

#include <array>
#include <memory>
#include <vector>

#include "columns/page_layout.h"
#include "pg/sources/column_reader.h"
#include "pg/sources/host_expression.h"
#include "pg/sources/page_reader.h"
#include "protocol/messages.h"

namespace offload {

// Copies columns out of heap pages into one batch at a time. It takes a page an attribute at a
// time, so that the walks through its tuples overlap in the processor instead of queueing up.
class Extractor {
 public:
  // Allocates in the current memory context, which must outlive it.
  Extractor(TupleDesc descriptor, const std::vector<ColumnSource>& sources);

  void add_page(const VisiblePage& page);
  // Stands in for a page that has changed since other columns of it were read.
  void add_nulls(BlockNumber block, size_t rows);
  // For rows that lie on no page. None of the columns may be computed.
  void add_row(TupleTableSlot* row);

  // A batch that is not full has room for any page.
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] size_t max_bytes() const;

  // Writes the chunks at `offset` in `buffer`, advances the offset, and starts a new batch.
  void flush(Batch& batch, std::span<std::byte> buffer, size_t& offset);

 private:
  struct Attribute {
    int16 length;
    uintptr_t alignment;
    bool has_default;  // for tuples older than the column
    bool by_value;
    Datum stored_default;
    std::vector<ColumnReader*> readers;
  };

  HostEvaluator& evaluator_for(TupleDesc descriptor, const ColumnSource& source);
  size_t locate_tuples(const VisiblePage& page);
  template <bool MayBeAbsent>
  void step(size_t index, size_t skip);

  std::vector<std::unique_ptr<ColumnReader>> readers_;
  std::vector<Attribute> attributes_;  // up to the last one that is read
  std::vector<HostEvaluator> evaluators_;
  MemoryContext page_memory_;
  PageLayout layout_;

  size_t prefetch_steps_ = 1;
  size_t tuple_bytes_ = BLCKSZ;  // how far the last page's first tuple was read

  size_t tuples_ = 0;
  std::array<HeapTupleHeader, MaxHeapTuplesPerPage> headers_{};
  std::array<const char*, MaxHeapTuplesPerPage> cursors_{};
  std::array<const char*, MaxHeapTuplesPerPage> values_{};
};

}  // namespace offload
