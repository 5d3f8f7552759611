#include "pg/lower/plan/result_columns.h"

#include <algorithm>

#include "pg/lower/registry.h"

namespace offload {
namespace {

// Past so many columns, a row would not fit the registers.
constexpr size_t kMaxCarriedColumns = 24;

bool passes_through_groups(const Operator& op, int column_id) {
  return op.id != column_id && op.provides(column_id) &&
         (op.as<GroupOperator>() != nullptr ||
          std::ranges::any_of(op.inputs, [&](const Operator* input) {
            return passes_through_groups(*input, column_id);
          }));
}

}  // namespace

bool ResultColumns::is_fetched(const Var* column) const {
  if (pool_.owner_of(column).as<ScanOperator>() == nullptr) return false;
  if (has_few_rows_ || column->varattno <= 0 || columns_.size() >= kMaxCarriedColumns) return true;
  if (!is_computable(column->vartype))
    return RawFormat::of(column->vartype).length < 0 || passes_through_groups(op_, column->varno);
  return sql_type(column->vartype).device_type == kText &&
         passes_through_groups(op_, column->varno);
}

Expr* ResultColumns::refer_to(Expr* expression) {
  return pg::transform(expression, [&](Expr* part) -> Expr* {
    if (!IsA(part, Var)) return nullptr;
    auto* column = pg::as<Var>(part);
    // The device could not build such a value, as it cannot an array of percentiles.
    const auto* names = pool_.owner_of(column).as<UnionOperator>();
    if (names != nullptr && names->passes_input && !is_computable(column->vartype))
      return refer_to(pool_.definition_of(column));
    for (size_t index = 0; index < originals_.size(); ++index) {
      if (pg::is_equal(&originals_[index]->xpr, part)) return columns_[index].variable;
    }
    const bool fetches = is_fetched(column);
    const Field& field = rows_.field(
        fetches ? pg::make_variable(column->varno, ScanOperator::kRowId, INT8OID) : part);
    const auto& fields = step_.lowered().fields;
    originals_.push_back(column);
    columns_.push_back(
        {pg::make_variable(INDEX_VAR, columns_.size() + 1, part),
         static_cast<size_t>(
             std::ranges::find(fields, &field, [](const auto& one) { return one.second; }) -
             fields.begin()),
         fetches ? &pool_.owner_of(column) : nullptr, column->varattno});
    return columns_.back().variable;
  });
}

}  // namespace offload
