#include "pg/nodes/plan/sorted_runs.h"

#include <algorithm>

#include "pg/compat/memory.h"

extern "C" {
#include <executor/executor.h>
#include <utils/datum.h>
}

namespace offload {
namespace {

// Only the first run may take work_mem.
constexpr int kLaterRunKilobytes = 64;

}  // namespace

SortedRuns::SortedRuns(TupleDesc descriptor, std::vector<SortSupportData> keys)
    : memory_(CurrentMemoryContext),
      keys_(std::move(keys)),
      last_(pg::call(MakeSingleTupleTableSlot, descriptor, &TTSOpsVirtual)) {
  pg::call(ExecStoreAllNullTuple, last_);
}

int SortedRuns::compare(TupleTableSlot* left, TupleTableSlot* right) {
  for (SortSupportData& key : keys_) {
    NullableDatum first{};
    NullableDatum second{};
    first.value = slot_getattr(left, key.ssup_attno, &first.isnull);
    second.value = slot_getattr(right, key.ssup_attno, &second.isnull);
    const int order =
        ApplySortComparator(first.value, first.isnull, second.value, second.isnull, &key);
    if (order != 0) return order;
  }
  return 0;
}

void SortedRuns::keep_keys(TupleTableSlot* row) {
  MemoryContext outer = MemoryContextSwitchTo(memory_);
  for (const SortSupportData& key : keys_) {
    const int at = key.ssup_attno - 1;
    const auto* attribute = TupleDescAttr(last_->tts_tupleDescriptor, at);
    if (!std::exchange(last_->tts_isnull[at], true) && !attribute->attbyval)
      pfree(DatumGetPointer(last_->tts_values[at]));
    if (row->tts_isnull[at]) continue;
    last_->tts_values[at] = datumCopy(row->tts_values[at], attribute->attbyval, attribute->attlen);
    last_->tts_isnull[at] = false;
  }
  MemoryContextSwitchTo(outer);
}

bool SortedRuns::append(TupleTableSlot* row) {
  const bool starts_run = !std::exchange(is_in_run_, true);
  if (starts_run) {
    const pg::MemoryScope scope(memory_);
    runs_.push_back({pg::call(tuplestore_begin_heap, true, false,
                              runs_.empty() ? work_mem : kLaterRunKilobytes)});
  }
  return pg::call([&] {
    if (!starts_run && compare(last_, row) > 0) return false;
    tuplestore_puttupleslot(runs_.back().rows, row);
    keep_keys(row);
    return true;
  });
}

Tuplestorestate* SortedRuns::merge(Tuplesortstate* others) {
  end_run();
  if (others == nullptr && runs_.size() == 1) return std::exchange(runs_, {}).front().rows;
  if (others != nullptr) runs_.emplace_back();

  const pg::MemoryScope scope(memory_);
  Tuplestorestate* merged = pg::call(tuplestore_begin_heap, true, false, work_mem);
  const auto advance = [&](const Run* run) {
    return run->rows != nullptr ? tuplestore_gettupleslot(run->rows, true, false, run->first)
                                : tuplesort_gettupleslot(others, true, false, run->first, nullptr);
  };
  std::vector<const Run*> heap;
  for (Run& run : runs_) {
    run.first = pg::call(MakeSingleTupleTableSlot, last_->tts_tupleDescriptor, &TTSOpsMinimalTuple);
    if (pg::call(advance, &run)) heap.push_back(&run);
  }
  const auto is_later = [&](const Run* left, const Run* right) {
    return compare(left->first, right->first) > 0;
  };
  pg::call([&] {
    std::ranges::make_heap(heap, is_later);
    while (!heap.empty()) {
      CHECK_FOR_INTERRUPTS();
      std::ranges::pop_heap(heap, is_later);
      tuplestore_puttupleslot(merged, heap.back()->first);
      if (advance(heap.back())) {
        std::ranges::push_heap(heap, is_later);
      } else {
        heap.pop_back();
      }
    }
  });
  clear();
  return merged;
}

void SortedRuns::clear() {
  end_run();
  for (const Run& run : std::exchange(runs_, {})) {
    if (run.first != nullptr) pg::call(ExecDropSingleTupleTableSlot, run.first);
    if (run.rows != nullptr) pg::call(tuplestore_end, run.rows);
  }
}

}  // namespace offload
