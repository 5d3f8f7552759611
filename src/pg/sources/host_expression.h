// An expression that the host computes for each row, as a column for the device.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pg/compat/nodes.h"
#include "pg/sources/column_reader.h"
#include "pg/sources/page_reader.h"
#include "pg/sources/value_memo.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace offload {

// A harmless expression is not computed from a longer value, which makes the row unsure.
inline constexpr size_t kMaxHarmlessBytes = 8192;

inline bool is_toasted(const char* value) {
  return value != nullptr && (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value));
}

struct HostExpression {
  Expr* expression;
  // The attributes that the expression's values follow from, in order. There is at least one.
  std::vector<AttrNumber> attributes;
  // The scan's conditions that PostgreSQL evaluates first.
  std::vector<Expr*> earlier_conditions;
  // Whether the expression is computed only for the rows that pass earlier_conditions. Otherwise it
  // is harmless: quick, without effects, and safe to fail outside a subtransaction.
  bool is_guarded;
  // Identities are equal only for expressions that have equal values. The identity is empty if the
  // values must not be kept.
  std::string identity;
  ParamListInfo parameters;
};

// Feeds an expression's values to the readers of its columns. A row on which it fails is unsure.
class HostEvaluator {
 public:
  // Allocates in the current memory context, which must outlive the evaluator.
  HostEvaluator(TupleDesc descriptor, std::shared_ptr<const HostExpression> source);

  [[nodiscard]] const HostExpression* source() const { return source_.get(); }
  void add_reader(ColumnReader* reader) { readers_.push_back(reader); }

  // Says whether a row's toasted values may be left unread, which makes them unsure.
  using IsUnwanted = std::function<bool(OffsetNumber)>;
  void add_page(const VisiblePage& page, size_t& spare_bytes, const IsUnwanted& is_unwanted);
  // Returns whether the expression, a harmless condition, is known not to hold for the row.
  bool rejects(const VisiblePage& page, OffsetNumber offset);

 private:
  void add_harmless_rows(const VisiblePage& page, size_t& spare_bytes,
                         const IsUnwanted& is_unwanted);
  bool try_row(const VisiblePage& page, OffsetNumber offset);
  void add_guarded_rows(const VisiblePage& page, size_t& spare_bytes);
  // The next four functions raise PostgreSQL's errors.
  void load_row(const VisiblePage& page, OffsetNumber offset);
  bool has_long_input();
  bool has_toasted_input();
  void evaluate();
  void append_value(size_t& spare_bytes);
  void append_unsure();

  std::shared_ptr<const HostExpression> source_;
  std::vector<ColumnReader*> readers_;
  ExprContext* context_;
  ExprState* guard_ = nullptr;
  ExprState* state_;
  int16 length_ = 0;
  bool by_value_ = false;
  std::vector<AttrNumber> variable_inputs_;  // a harmless expression's inputs of variable length
  bool leaves_all_unsure_ = false;
  // only_input_ and memo_ are for an expression of one column, if that has variable length.
  AttrNumber only_input_ = 0;
  std::optional<ValueMemo> memo_;

  HeapTupleData tuple_{};
  NullableDatum result_{};
};

}  // namespace offload
