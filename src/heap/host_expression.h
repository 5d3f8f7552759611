// An expression that the host computes for each row, as a column for the device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "heap/column_reader.h"
#include "heap/page_reader.h"
#include "postgres/nodes.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload {

struct HostExpression {
  Expr* expression;
  std::vector<AttrNumber> attributes;  // that it reads, in order; at least one
  // The scan's conditions that PostgreSQL evaluates first.
  std::vector<Expr*> earlier_conditions;
  // Whether it is computed only for the rows that pass those. Otherwise it is harmless: cheap to
  // stop, without effects, and safe to fail outside a subtransaction.
  bool is_guarded;
  // Equal only for expressions that have equal values. Empty if its values must not be kept.
  std::string identity;
  ParamListInfo parameters;
};

// Feeds an expression's values to the readers of its columns. A row on which it fails is unsure.
class HostEvaluator {
 public:
  // Allocates in the current memory context, which must outlive it.
  HostEvaluator(TupleDesc descriptor, std::shared_ptr<const HostExpression> source);

  [[nodiscard]] const HostExpression* source() const { return source_.get(); }
  void add_reader(ColumnReader* reader) { readers_.push_back(reader); }

  void add_page(const VisiblePage& page, size_t& spare_bytes);

 private:
  void add_harmless_rows(const VisiblePage& page, size_t& spare_bytes);
  void add_guarded_rows(const VisiblePage& page, size_t& spare_bytes);
  void evaluate(const VisiblePage& page, OffsetNumber offset);
  bool try_to_evaluate(const VisiblePage& page, OffsetNumber offset);
  void append_value(size_t& spare_bytes);
  void append_unsure();

  std::shared_ptr<const HostExpression> source_;
  std::vector<ColumnReader*> readers_;
  ExprContext* context_;
  ExprState* guard_ = nullptr;
  ExprState* state_;
  int16 length_ = 0;
  bool by_value_ = false;
  bool has_failed_ = false;  // of a guarded expression

  HeapTupleData tuple_{};
  NullableDatum result_{};
};

}  // namespace offload
