#include "pg/nodes/plan/result_store.h"

#include "pg/compat/memory.h"

extern "C" {
#include <executor/executor.h>
#include <utils/lsyscache.h>
}

namespace offload {

ResultStore::ResultStore(const LoweredResult& result)
    : result_(result), memory_(CurrentMemoryContext) {
  std::vector<Expr*> values;
  for (const LoweredResult::Column& column : result.columns) {
    values.push_back(column.variable);
    const bool is_system = column.scan != nullptr && column.attribute <= 0;
    system_columns_.push_back(
        is_system ? pg::call(ExecInitExpr, pg::make_variable(1, column.attribute, column.variable),
                             nullptr)
                  : nullptr);
  }
  for (const SortKey& key : result.order) {
    const bool is_column = IsA(key.expression, Var);
    key_positions_.push_back(is_column ? pg::as<Var>(key.expression)->varattno : values.size() + 1);
    if (is_column) continue;
    values.push_back(key.expression);
    computed_keys_.push_back(pg::call(ExecInitExpr, key.expression, nullptr));
  }
  TupleDesc descriptor = pg::call(ExecTypeFromExprList, pg::to_list(values));
  incoming_ = pg::call(MakeSingleTupleTableSlot, descriptor, &TTSOpsVirtual);
  stored_ = pg::call(MakeSingleTupleTableSlot, descriptor, &TTSOpsMinimalTuple);
  if (!result.is_presorted) return;

  std::vector<SortSupportData> keys;
  for (const SortKey& key : result.order) {
    keys.push_back({.ssup_cxt = memory_,
                    .ssup_collation = key.collation,
                    .ssup_nulls_first = key.nulls_first,
                    .ssup_attno = key_positions_[keys.size()]});
    pg::call(PrepareSortSupportFromOrderingOp, key.ordering, &keys.back());
  }
  runs_.emplace(descriptor, std::move(keys));
}

void ResultStore::clear() {
  pg::call(ExecClearTuple, stored_);
  rows_to_sort_ = 0;
  if (runs_) runs_->clear();
  if (sort_ != nullptr) pg::call(tuplesort_end, std::exchange(sort_, nullptr));
  if (rows_ != nullptr) pg::call(tuplestore_end, std::exchange(rows_, nullptr));
}

void ResultStore::start(RowLimit limit) {
  clear();
  limit_ = limit;
  const pg::MemoryScope scope(memory_);
  rows_ = pg::call(tuplestore_begin_heap, true, false, work_mem);
  if (key_positions_.empty()) return;

  std::vector<Oid> orderings;
  std::vector<Oid> collations;
  const auto nulls_first = std::make_unique<bool[]>(key_positions_.size());
  for (const SortKey& key : result_.order) {
    nulls_first[orderings.size()] = key.nulls_first;
    orderings.push_back(key.ordering);
    collations.push_back(key.collation);
  }
  const bool is_bounded = limit.end() != 0 && !limit.keeps_ties;
  sort_ = pg::call(tuplesort_begin_heap, incoming_->tts_tupleDescriptor, key_positions_.size(),
                   key_positions_.data(), orderings.data(), collations.data(), nulls_first.get(),
                   work_mem, nullptr, is_bounded ? TUPLESORT_ALLOWBOUNDED : TUPLESORT_NONE);
  if (is_bounded) pg::call(tuplesort_set_bound, sort_, limit.end());
}

NullableDatum ResultStore::column_value(RunContext& run, size_t index, NullableDatum field) {
  const LoweredResult::Column& column = result_.columns[index];
  if (column.scan == nullptr || field.isnull) return field;
  TupleTableSlot* row = run.expressions->ecxt_scantuple =
      run.fetch(*column.scan, DatumGetInt64(field.value));
  return pg::call([&] {
    NullableDatum value{};
    value.value = system_columns_[index] != nullptr
                      ? ExecEvalExpr(system_columns_[index], run.expressions, &value.isnull)
                      : slot_getattr(row, column.attribute, &value.isnull);
    return value;
  });
}

void ResultStore::add(RunContext& run, std::span<const NullableDatum> fields, bool is_from_device) {
  TupleTableSlot* const source = run.expressions->ecxt_scantuple;
  ExecClearTuple(incoming_);
  for (size_t index = 0; index < result_.columns.size(); ++index) {
    const NullableDatum value = column_value(run, index, fields[result_.columns[index].field]);
    incoming_->tts_values[index] = value.value;
    incoming_->tts_isnull[index] = value.isnull;
  }
  run.expressions->ecxt_scantuple = ExecStoreVirtualTuple(incoming_);
  for (size_t key = 0, at = result_.columns.size(); key < computed_keys_.size(); ++key, ++at)
    incoming_->tts_values[at] =
        pg::call(ExecEvalExpr, computed_keys_[key], run.expressions, &incoming_->tts_isnull[at]);
  run.expressions->ecxt_scantuple = source;
  if (sort_ == nullptr) return pg::call(tuplestore_puttupleslot, rows_, incoming_);
  if (is_from_device && runs_ && runs_->append(incoming_)) return;
  pg::call(tuplesort_puttupleslot, sort_, incoming_);
  ++rows_to_sort_;
}

void ResultStore::end_run() {
  if (runs_) runs_->end_run();
}

uint64_t ResultStore::unwanted_rows() const {
  const auto is_plain = [](const Expr* output) { return IsA(output, Var) || IsA(output, Const); };
  if (sort_ == nullptr || !std::ranges::all_of(result_.outputs, is_plain)) return 0;
  return limit_.offset - std::min<uint64_t>(limit_.offset, rows_to_sort_);
}

bool ResultStore::is_tie(TupleTableSlot* left, TupleTableSlot* right) {
  for (size_t key = 0; key < key_positions_.size(); ++key) {
    const int attribute = key_positions_[key];
    NullableDatum first{};
    NullableDatum second{};
    first.value = slot_getattr(left, attribute, &first.isnull);
    second.value = slot_getattr(right, attribute, &second.isnull);
    if (first.isnull != second.isnull) return false;
    const SortKey& order = result_.order[key];
    // The left row does not come later, so they tie unless it comes earlier.
    if (!first.isnull &&
        DatumGetBool(OidFunctionCall2Coll(get_opcode(order.ordering), order.collation, first.value,
                                          second.value)))
      return false;
  }
  return true;
}

void ResultStore::finish(ProjectionInfo* outputs, StepCounters& counters) {
  if (sort_ == nullptr) return;
  pg::call(tuplesort_performsort, sort_);
  counters.sorted_on_host += rows_to_sort_;
  if (runs_) {
    counters.sorted_runs += runs_->size();
    pg::call(tuplestore_end,
             std::exchange(rows_, runs_->merge(rows_to_sort_ != 0 ? sort_ : nullptr)));
    return pg::call(tuplesort_end, std::exchange(sort_, nullptr));
  }
  pg::call([&] {
    const int64_t end = limit_.end() != 0 ? limit_.end() : INT64_MAX;
    for (int64_t row = 0; row < end || limit_.keeps_ties; ++row) {
      CHECK_FOR_INTERRUPTS();
      if (!tuplesort_gettupleslot(sort_, true, false, stored_, nullptr) ||
          (row >= end && !is_tie(incoming_, stored_)))
        break;
      if (row >= limit_.offset) {
        tuplestore_puttupleslot(rows_, stored_);
      } else {
        slot_getallattrs(stored_);
        outputs->pi_exprContext->ecxt_scantuple = stored_;
        ExecProject(outputs);
        ResetExprContext(outputs->pi_exprContext);
      }
      if (row + 1 == end && limit_.keeps_ties) ExecCopySlot(incoming_, stored_);
    }
    ExecClearTuple(stored_);
    tuplesort_end(std::exchange(sort_, nullptr));
  });
}

TupleTableSlot* ResultStore::next(bool is_forward) {
  if (!tuplestore_gettupleslot(rows_, is_forward, false, stored_)) return nullptr;
  slot_getallattrs(stored_);
  return stored_;
}

}  // namespace offload
