#pragma once

#include "pg/lower/plan/builders.h"

namespace offload {

// Decides how each column that is only returned gets to the backend: as a field, or fetched from
// its table by the row's id. Fetching is slower for each row, but keeps the column off the device.
class ResultColumns {
 public:
  // `rows` is the sink of `step`, which has the rows of `op`.
  ResultColumns(const OperatorPool& pool, const Operator& op, RowsBuilder& rows, StepBuilder& step,
                bool has_few_rows)
      : pool_(pool), op_(op), rows_(rows), step_(step), has_few_rows_(has_few_rows) {}

  // Returns the expression in terms of the columns.
  Expr* refer_to(Expr* expression);
  [[nodiscard]] const std::vector<LoweredResult::Column>& all() const { return columns_; }

 private:
  [[nodiscard]] bool is_fetched(const Var* column) const;

  const OperatorPool& pool_;
  const Operator& op_;
  RowsBuilder& rows_;
  StepBuilder& step_;
  bool has_few_rows_;
  std::vector<Var*> originals_;
  std::vector<LoweredResult::Column> columns_;
};

}  // namespace offload
