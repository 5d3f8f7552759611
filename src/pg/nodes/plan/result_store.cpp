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
    values.push_back(key.expression);
    keys_.push_back(pg::call(ExecInitExpr, key.expression, nullptr));
  }
  TupleDesc descriptor = pg::call(ExecTypeFromExprList, pg::to_list(values));
  incoming_ = pg::call(MakeSingleTupleTableSlot, descriptor, &TTSOpsVirtual);
  stored_ = pg::call(MakeSingleTupleTableSlot, descriptor, &TTSOpsMinimalTuple);
}

void ResultStore::clear() {
  pg::call(ExecClearTuple, stored_);
  if (sort_ != nullptr) pg::call(tuplesort_end, std::exchange(sort_, nullptr));
  if (rows_ != nullptr) pg::call(tuplestore_end, std::exchange(rows_, nullptr));
}

void ResultStore::start(RowLimit limit) {
  clear();
  limit_ = limit;
  const pg::MemoryScope scope(memory_);
  rows_ = pg::call(tuplestore_begin_heap, true, false, work_mem);
  if (keys_.empty()) return;

  std::vector<AttrNumber> positions;
  std::vector<Oid> orderings;
  std::vector<Oid> collations;
  const auto nulls_first = std::make_unique<bool[]>(keys_.size());
  for (const SortKey& key : result_.order) {
    nulls_first[positions.size()] = key.nulls_first;
    positions.push_back(static_cast<AttrNumber>(result_.columns.size() + positions.size() + 1));
    orderings.push_back(key.ordering);
    collations.push_back(key.collation);
  }
  const bool is_bounded = limit.end() != 0 && !limit.keeps_ties;
  sort_ = pg::call(tuplesort_begin_heap, incoming_->tts_tupleDescriptor, keys_.size(),
                   positions.data(), orderings.data(), collations.data(), nulls_first.get(),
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

void ResultStore::add(RunContext& run, std::span<const NullableDatum> fields) {
  TupleTableSlot* const source = run.expressions->ecxt_scantuple;
  pg::call(ExecClearTuple, incoming_);
  for (size_t index = 0; index < result_.columns.size(); ++index) {
    const NullableDatum value = column_value(run, index, fields[result_.columns[index].field]);
    incoming_->tts_values[index] = value.value;
    incoming_->tts_isnull[index] = value.isnull;
  }
  pg::call([&] {
    run.expressions->ecxt_scantuple = ExecStoreVirtualTuple(incoming_);
    for (size_t key = 0, at = result_.columns.size(); key < keys_.size(); ++key, ++at)
      incoming_->tts_values[at] =
          ExecEvalExpr(keys_[key], run.expressions, &incoming_->tts_isnull[at]);
    sort_ != nullptr ? tuplesort_puttupleslot(sort_, incoming_)
                     : tuplestore_puttupleslot(rows_, incoming_);
  });
  run.expressions->ecxt_scantuple = source;
}

bool ResultStore::is_tie(TupleTableSlot* left, TupleTableSlot* right) {
  for (size_t key = 0; key < keys_.size(); ++key) {
    const int attribute = static_cast<int>(result_.columns.size() + key + 1);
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

void ResultStore::finish(ProjectionInfo* outputs) {
  if (sort_ == nullptr) return;
  pg::call([&] {
    tuplesort_performsort(sort_);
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
