#pragma once

#include <array>
#include <map>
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
  // Allocates in the current memory context, which must outlive the extractor.
  Extractor(TupleDesc descriptor, const std::vector<ColumnSource>& sources);

  // Unless the batch `is_kept`, a toasted value is read only if its row may pass the conditions.
  void add_page(const VisiblePage& page, bool is_kept);
  // Stands in for a page that has changed since other columns of it were read.
  void add_nulls(BlockNumber block, size_t rows);

  // A batch that is not full has room for any page.
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] size_t max_bytes() const;

  // Writes the chunks at `offset` in `buffer`, advances the offset, and starts a new batch.
  void flush(Batch& batch, std::span<std::byte> buffer, size_t& offset);

 private:
  struct Column {
    ColumnReader* reader;
    std::shared_ptr<const HostExpression> precondition;
  };
  struct Attribute {
    int16 length;
    uintptr_t alignment;
    bool has_default;  // tuples older than the column take its default
    bool by_value;
    Datum stored_default;
    std::vector<Column> columns;
  };

  HostEvaluator& evaluator_for(TupleDesc descriptor, const ColumnSource& source);
  bool is_unwanted(const std::shared_ptr<const HostExpression>& precondition,
                   const VisiblePage& page, OffsetNumber offset);
  void read_wanted(const Column& column, const VisiblePage& page, size_t& spare_bytes);
  size_t locate_tuples(const VisiblePage& page);
  template <bool MayBeAbsent>
  void step(size_t index, size_t skip);

  std::vector<std::unique_ptr<ColumnReader>> readers_;
  std::vector<Attribute> attributes_;  // the attributes up to the last one that is read
  std::vector<HostEvaluator> evaluators_;
  // The precondition of each evaluator.
  std::vector<std::shared_ptr<const HostExpression>> preconditions_;
  // Each precondition's evaluator, which is made when it is first needed.
  std::map<const HostExpression*, HostEvaluator> testers_;
  TupleDesc descriptor_;
  MemoryContext memory_ = CurrentMemoryContext;
  MemoryContext page_memory_;
  PageLayout layout_;

  size_t prefetch_steps_ = 1;
  size_t tuple_bytes_ = BLCKSZ;  // how far the last page's first tuple was read

  size_t tuples_ = 0;
  bool has_long_values_ = false;  // some of `values_` may be toasted
  std::array<HeapTupleHeader, MaxHeapTuplesPerPage> headers_{};
  std::array<const char*, MaxHeapTuplesPerPage> cursors_{};
  std::array<const char*, MaxHeapTuplesPerPage> values_{};
};

}  // namespace offload
