#include "pg/sources/host_expression.h"

#include <algorithm>

#include "pg/compat/expressions.h"
#include "pg/compat/memory.h"
#include "pg/compat/parameters.h"

extern "C" {
#include <access/detoast.h>
#include <access/xact.h>
#include <executor/executor.h>
#include <utils/lsyscache.h>
#include <utils/resowner.h>
}

namespace offload {
namespace {

// Returns whether evaluating the row again would fail in the same way. A cancel or a timeout would
// not.
bool would_recur(int code) {
  switch (ERRCODE_TO_CATEGORY(code)) {
    case ERRCODE_CONNECTION_EXCEPTION:
    case ERRCODE_TRANSACTION_ROLLBACK:
    case ERRCODE_INSUFFICIENT_RESOURCES:
    case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
    case ERRCODE_OPERATOR_INTERVENTION:
    case ERRCODE_SYSTEM_ERROR:
    case ERRCODE_INTERNAL_ERROR: return false;
    default: return true;
  }
}

// Returns the error that `body` failed with, once its work is undone.
template <typename Body>
std::optional<pg::Failure> run_in_subtransaction(Body body) {
  ResourceOwnerData* const owner = CurrentResourceOwner;
  const pg::MemoryScope memory(CurrentMemoryContext);
  const auto end = [&](void (*how)()) {
    pg::call(how);
    CurrentResourceOwner = owner;
  };
  pg::call(BeginInternalSubTransaction, nullptr);
  try {
    body();
  } catch (const pg::Failure& failure) {
    end(RollbackAndReleaseCurrentSubTransaction);
    return failure;
  } catch (...) {
    end(RollbackAndReleaseCurrentSubTransaction);
    throw;
  }
  end(ReleaseCurrentSubTransaction);
  return std::nullopt;
}

}  // namespace

HostEvaluator::HostEvaluator(TupleDesc descriptor, std::shared_ptr<const HostExpression> source)
    : source_(std::move(source)),
      context_(pg::call(CreateStandaloneExprContext)),
      state_(pg::call(ExecInitExpr, source_->expression, nullptr)) {
  // The slot gets a copy of the table's descriptor, so that it holds no pin on the original.
  context_->ecxt_scantuple = pg::call(
      MakeSingleTupleTableSlot, pg::call(CreateTupleDescCopyConstr, descriptor), &TTSOpsHeapTuple);
  context_->ecxt_param_list_info = source_->parameters;
  if (source_->is_guarded)
    guard_ = pg::call(ExecInitQual, pg::to_list(source_->earlier_conditions), nullptr);
  pg::call(get_typlenbyval, pg::type_of(source_->expression), &length_, &by_value_);
  const std::vector<Var*> columns = pg::variables_in(source_->expression);
  const auto is_first = [&](const Var* one) { return one->varattno == columns.front()->varattno; };
  if (!columns.empty() && std::ranges::all_of(columns, is_first) &&
      TupleDescAttr(descriptor, columns.front()->varattno - 1)->attlen == -1) {
    only_input_ = columns.front()->varattno;
    memo_.emplace(length_, by_value_);
  }
  if (source_->is_guarded) return;
  leaves_all_unsure_ = pg::longest_parameter(source_->expression, context_) > kMaxHarmlessBytes;
  for (const AttrNumber attribute : source_->attributes) {
    if (TupleDescAttr(descriptor, attribute - 1)->attlen == -1)
      variable_inputs_.push_back(attribute);
  }
}

void HostEvaluator::add_page(const VisiblePage& page, size_t& spare_bytes,
                             const IsUnwanted& is_unwanted) {
  if (source_->is_guarded) return add_guarded_rows(page, spare_bytes);
  add_harmless_rows(page, spare_bytes, is_unwanted);
}

bool HostEvaluator::try_row(const VisiblePage& page, OffsetNumber offset) {
  return !leaves_all_unsure_ && pg::call([&] {
    load_row(page, offset);
    return !has_long_input() && pg::attempt([this] { evaluate(); });
  });
}

bool HostEvaluator::rejects(const VisiblePage& page, OffsetNumber offset) {
  const pg::MemoryScope scope(context_->ecxt_per_tuple_memory);
  return try_row(page, offset) && (result_.isnull || !DatumGetBool(result_.value));
}

void HostEvaluator::add_harmless_rows(const VisiblePage& page, size_t& spare_bytes,
                                      const IsUnwanted& is_unwanted) {
  const pg::MemoryScope scope(context_->ecxt_per_tuple_memory);
  for (const OffsetNumber offset : page.offsets) {
    const bool is_skipped = is_unwanted && !variable_inputs_.empty() && pg::call([&] {
                              load_row(page, offset);
                              return has_toasted_input();
                            }) &&
                            is_unwanted(offset);
    const bool is_known = !is_skipped && try_row(page, offset);
    if (is_known) {
      append_value(spare_bytes);
    } else {
      append_unsure();
    }
  }
}

// PostgreSQL reaches the same error, unless an earlier one stops it. So after one, all the rest is
// left to it, or the rest of the page if later queries will find these values. Where no
// subtransaction can start, raising the error now is as good: the processes of a parallel plan meet
// their errors in no order.
void HostEvaluator::add_guarded_rows(const VisiblePage& page, size_t& spare_bytes) {
  size_t done = 0;
  bool is_evaluating = false;
  const auto add_rows = [&] {
    const pg::MemoryScope scope(context_->ecxt_per_tuple_memory);
    for (; done < page.offsets.size(); ++done) {
      is_evaluating = true;
      pg::call([&] {
        load_row(page, page.offsets[done]);
        evaluate();
      });
      is_evaluating = false;
      append_value(spare_bytes);
    }
  };
  if (IsInParallelMode()) return add_rows();
  if (const auto failure = leaves_all_unsure_ ? std::nullopt : run_in_subtransaction(add_rows)) {
    if (!is_evaluating || !would_recur(failure->data()->sqlerrcode)) throw pg::Failure(*failure);
    leaves_all_unsure_ = source_->identity.empty();
  }
  for (; done < page.offsets.size(); ++done) append_unsure();
}

void HostEvaluator::load_row(const VisiblePage& page, OffsetNumber offset) {
  CHECK_FOR_INTERRUPTS();
  ResetExprContext(context_);
  Page contents = const_cast<Page>(page.contents);
  ItemId item = PageGetItemId(contents, offset);
  tuple_.t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(contents, item));
  tuple_.t_len = ItemIdGetLength(item);
  ExecStoreHeapTuple(&tuple_, context_->ecxt_scantuple, false);
}

bool HostEvaluator::has_long_input() {
  return std::ranges::any_of(variable_inputs_, [&](AttrNumber attribute) {
    bool is_null = false;
    const Datum value = slot_getattr(context_->ecxt_scantuple, attribute, &is_null);
    return !is_null && toast_raw_datum_size(value) > kMaxHarmlessBytes;
  });
}

bool HostEvaluator::has_toasted_input() {
  return std::ranges::any_of(variable_inputs_, [&](AttrNumber attribute) {
    bool is_null = false;
    const Datum value = slot_getattr(context_->ecxt_scantuple, attribute, &is_null);
    return !is_null && is_toasted(pg::bytes_at(value));
  });
}

void HostEvaluator::evaluate() {
  result_.isnull = true;
  if (!ExecQual(guard_, context_)) return;
  bool has_no_input = true;
  const Datum input =
      memo_ ? slot_getattr(context_->ecxt_scantuple, only_input_, &has_no_input) : 0;
  ValueMemo* memo = memo_ && !has_no_input ? &*memo_ : nullptr;
  if (const NullableDatum* known = memo != nullptr ? memo->find(input) : nullptr) {
    result_ = *known;
    return;
  }
  result_.value = ExecEvalExpr(state_, context_, &result_.isnull);
  if (memo != nullptr) memo->remember(result_);
}

void HostEvaluator::append_value(size_t& spare_bytes) {
  Datum stored = 0;
  const char* value = nullptr;
  if (!result_.isnull && by_value_) {
    store_att_byval(&stored, result_.value, length_);
    value = reinterpret_cast<const char*>(&stored);
  } else if (!result_.isnull) {
    value = pg::bytes_at(result_.value);
  }
  for (ColumnReader* reader : readers_) reader->append({&value, 1}, spare_bytes);
}

void HostEvaluator::append_unsure() {
  for (ColumnReader* reader : readers_) reader->append_unsure();
}

}  // namespace offload
