#include "pg/nodes/plan/run_context.h"

#include "pg/compat/memory.h"
#include "pg/sources/row_fetcher.h"

extern "C" {
#include <executor/executor.h>
#include <executor/nodeHash.h>
}

namespace offload {
namespace {

// A few odd values fit this many bytes, however small work_mem is.
constexpr size_t kSpareBytes = size_t{1} << 20;

}  // namespace

uint64_t next_program_name() {
  static uint32_t runs = 0;
  return uint64_t{++runs} << 32 | MyProcPid;
}

RunContext::RunContext(CustomScanState* state, const PlanSpec& planned, const LoweredPlan& lowered,
                       PlannedDevice chosen, Connection& open)
    : node(state),
      spec(planned),
      plan(lowered),
      device(std::move(chosen)),
      connection(open),
      name(next_program_name()),
      memory(pg::make_scratch_context()),
      expressions(state->ss.ps.ps_ExprContext),
      escapes(nullptr) {
  const pg::MemoryScope scope(memory);
  escapes = EscapedValues(values_memory_ = pg::make_scratch_context());
}

RunContext::~RunContext() {
  expressions->ecxt_scantuple = expressions->ecxt_innertuple = nullptr;
  for (const auto& [id, row] : fetched_) {
    if (row.slot != nullptr) ExecDropSingleTupleTableSlot(row.slot);
  }
  MemoryContextDelete(memory);
}

const HeapScan& RunContext::heap(const ScannedTable& table) {
  if (const auto known = heaps_.find(table.entry); known != heaps_.end()) return known->second;
  const pg::MemoryScope scope(node->ss.ps.state->es_query_cxt);
  EState* query = node->ss.ps.state;
  Relation relation = pg::call(ExecOpenScanRelation, query, table.entry, 0);
  MemoryContextSwitchTo(memory);
  return heaps_[table.entry] = HeapScan::begin(relation, query->es_snapshot);
}

TupleTableSlot* RunContext::fetch(const Operator& scan, int64_t row_id) {
  const ScannedTable& table = scan.as<ScanOperator>()->tables.at(row_id >> kRowIdTableShift);
  const HeapScan& source = heap(table);
  FetchedRow& row = fetched_[scan.id];
  if (row.table == nullptr || row.table->entry != table.entry) {
    if (row.slot != nullptr) ExecDropSingleTupleTableSlot(std::exchange(row.slot, nullptr));
    const pg::MemoryScope scope(memory);
    row = {&table, pg::call(MakeSingleTupleTableSlot, RelationGetDescr(source.relation),
                            &TTSOpsBufferHeapTuple)};
  }
  pg::call(fetch_row, source, static_cast<BlockNumber>(row_id >> 16),
           static_cast<OffsetNumber>(row_id), row.slot);
  return row.slot;
}

HostGroups& RunContext::host_groups(const LoweredGroups& groups) {
  return groups_.try_emplace(&groups, groups, values_memory_).first->second;
}

void RunContext::check_memory(size_t more_bytes) const {
  size_t bytes = more_bytes + MemoryContextMemAllocated(values_memory_, false) + escapes.bytes();
  for (const auto& [lowered, groups] : groups_) bytes += groups.bytes();
  if (bytes > get_hash_memory_limit() + kSpareBytes)
    throw Fallback{"the values that the device cannot hold do not fit work_mem"};
}

void RunContext::attempt(const std::function<void()>& body) {
  if (!pg::call([&] { return pg::attempt([&] { pg::enter([&] { body(); }); }); }))
    throw Fallback{"an expression fails for some row"};
}

}  // namespace offload
