#include "pg/nodes/scan_node.h"

#include <new>

#include "pg/client/server.h"
#include "pg/compat/memory.h"
#include "pg/compat/versions.h"
#include "pg/nodes/explain.h"
#include "pg/nodes/scan.h"
#include "pg/nodes/segment_owners.h"

extern "C" {
#include <access/parallel.h>
#include <executor/executor.h>
#include <storage/bufmgr.h>
#include <storage/dsm.h>
}

namespace offload {
namespace {

// Adds the workers' counters to the leader's when their shared memory goes, which is the one
// moment at which they have all finished and it is still there.
class WorkerTotals {
 public:
  WorkerTotals(dsm_segment* segment, const SharedScan& shared, ScanCounters& target)
      : segment_(segment), shared_(shared), target_(target) {
    pg::call(on_dsm_detach, segment, collect, PointerGetDatum(this));
  }
  WorkerTotals(const WorkerTotals&) = delete;
  WorkerTotals& operator=(const WorkerTotals&) = delete;
  ~WorkerTotals() {
    if (segment_ != nullptr) cancel_on_dsm_detach(segment_, collect, PointerGetDatum(this));
  }

 private:
  static void collect(dsm_segment* /*segment*/, Datum closure) {
    auto* self = reinterpret_cast<WorkerTotals*>(DatumGetPointer(closure));
    self->segment_ = nullptr;
    self->target_.add_atomically(self->shared_.of_workers);
  }

  dsm_segment* segment_;
  const SharedScan& shared_;
  ScanCounters& target_;
};

struct ScanNode {
  CustomScanState state;
  Scan* scan;
  SharedScan* joined;  // the shared state that a worker has joined
};

ScanNode& node_of(void* state) { return *static_cast<ScanNode*>(state); }

// PostgreSQL 15 gives a custom scan a virtual slot, which has no system columns. What was compiled
// for that slot is compiled again.
void use_heap_slot(CustomScanState* state) {
  state->ss.ps.subPlan = NIL;
  pg::init_scan_slot(&state->ss, RelationGetDescr(state->ss.ss_currentRelation),
                     &TTSOpsBufferHeapTuple);
  ExecAssignScanProjectionInfo(&state->ss);
}

void begin_scan(CustomScanState* state, EState* /*query*/, int /*flags*/) {
  use_heap_slot(state);
  pg::enter([&] { node_of(state).scan = pg::make_owned_by_context<Scan>(state); });
}

TupleTableSlot* next_row(ScanState* state) {
  return pg::enter([&] { return node_of(state).scan->next_row(); });
}

bool recheck_row(ScanState* state, TupleTableSlot* slot) {
  return pg::enter([&] { return node_of(state).scan->passes_all_conditions(slot); });
}

TupleTableSlot* execute_scan(CustomScanState* state) {
  if (TupleTableSlot* result = node_of(state).scan->result_at_hand()) return result;
  return ExecScan(&state->ss, next_row, recheck_row);
}

void rescan(CustomScanState* state) {
  pg::enter([&] { node_of(state).scan->rewind(); });
  ExecScanReScan(&state->ss);
}

void end_scan(CustomScanState* state) {
  ScanNode& node = node_of(state);
  pg::enter([&] { node.scan->end(); });
  if (node.joined != nullptr) node.joined->of_workers.add_atomically(node.scan->counters());
}

Size estimate_shared(CustomScanState* state, ParallelContext* /*parallel*/) {
  return sizeof(SharedScan) +
         segment_count(RelationGetNumberOfBlocks(state->ss.ss_currentRelation));
}

void initialize_shared(CustomScanState* state, ParallelContext* parallel, void* memory) {
  pg::enter([&] {
    const HeapScan heap =
        HeapScan::begin(state->ss.ss_currentRelation, state->ss.ps.state->es_snapshot);
    auto* shared = new (memory) SharedScan{heap.blocks};
    Scan& scan = *node_of(state).scan;
    scan.share(shared);
    if (parallel->seg != nullptr)
      pg::make_owned_by_context<WorkerTotals>(parallel->seg, *shared, scan.counters());
    // The query's workers may take every slot, and leave none for the server's supervisor.
    start_server(scan.plan().device_is_forced ? Patience::Wait : Patience::None);
    // Assigning the segments also finds the changed pages once, which each worker would otherwise
    // do.
    const std::vector<uint8_t> owners = assign_segments(scan.plan(), heap, scan.lowered().columns);
    if (scan.plan().devices.size() < 2) return;
    shared->owner_count = std::min(owners.size(), state->pscan_len - sizeof(SharedScan));
    std::copy_n(owners.begin(), shared->owner_count, shared->owners().begin());
  });
}

void reinitialize_shared(CustomScanState* /*state*/, ParallelContext* /*parallel*/, void* memory) {
  for (std::atomic<Turn>& turn : static_cast<SharedScan*>(memory)->turns) turn = Turn{};
}

void join_shared(CustomScanState* state, shm_toc* /*contents*/, void* memory) {
  ScanNode& node = node_of(state);
  node.joined = static_cast<SharedScan*>(memory);
  pg::enter([&] { node.scan->share(node.joined); });
}

void explain(CustomScanState* state, List* ancestors, ExplainState* output) {
  pg::enter([&] { explain_scan(*node_of(state).scan, state->ss.ps.plan, ancestors, output); });
}

const CustomExecMethods kExecutionMethods{
    .CustomName = kScanNodeName,
    .BeginCustomScan = begin_scan,
    .ExecCustomScan = execute_scan,
    .EndCustomScan = end_scan,
    .ReScanCustomScan = rescan,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = initialize_shared,
    .ReInitializeDSMCustomScan = reinitialize_shared,
    .InitializeWorkerCustomScan = join_shared,
    .ExplainCustomScan = explain,
};

Node* create_state(CustomScan* /*plan*/) {
  return pg::enter([] {
    auto* node = pg::make_node<ScanNode>(T_CustomScanState);
    node->state.methods = &kExecutionMethods;
    return pg::as<Node>(node);
  });
}

}  // namespace

const CustomScanMethods kScanPlanMethods{kScanNodeName, create_state};

Scan* as_offload_scan(PlanState* state) {
  const bool is_ours =
      IsA(state, CustomScanState) && pg::as<CustomScanState>(state)->methods == &kExecutionMethods;
  return is_ours ? node_of(state).scan : nullptr;
}

}  // namespace offload
