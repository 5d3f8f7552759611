// Estimates of operators' rows, for choosing the order of joins and the size of tables.
#pragma once

#include <unordered_map>

#include "pg/import/operators.h"

namespace offload {

class Estimator {
 public:
  explicit Estimator(const OperatorPool& pool) : pool_(pool) {}

  RowCount rows(const Operator& op);
  RowCount rows_before_filters(const Operator& op);
  void set_rows(const Operator& op, RowCount count) { rows_[&op] = count; }
  // Returns how many values the expression has, over the whole tables of its columns.
  double values(const Expr* expression);
  // Returns how many bytes nearly all the values of a text fit in.
  size_t text_bytes(const Expr* expression);

 private:
  double column_values(const Var* column);
  double days_of(const Expr* expression);

  const OperatorPool& pool_;
  std::unordered_map<const Operator*, RowCount> rows_;
  // Without these, each grouping would ask those below it again for each of its keys.
  std::unordered_map<const Operator*, RowCount> groups_;
};

}  // namespace offload
