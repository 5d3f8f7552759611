#include "executor/prebuild.h"

#include "client/server.h"
#include "executor/scan.h"
#include "executor/scan_node.h"
#include "postgres/memory.h"
#include "postgres/nodes.h"

extern "C" {
#include <executor/executor.h>
#include <utils/snapmgr.h>
}

namespace offload {
namespace {

// Partitions have the same kernel, and there may be thousands.
constexpr int kAppendMembers = 4;

// A join's probe comes before its inner sides.
bool gather_scan_states(PlanState* state, void* scans) {
  if (as_offload_scan(state) != nullptr) {
    *static_cast<List**>(scans) = lappend(*static_cast<List**>(scans), state);
  } else if (IsA(state, AppendState)) {
    const auto* append = pg::as<AppendState>(state);
    for (int index = 0; index < std::min(append->as_nplans, kAppendMembers); ++index)
      gather_scan_states(append->appendplans[index], scans);
    return false;
  }
  return pg::walk_plan_states(state, gather_scan_states, scans);
}

bool request_builds(PlanState* top) {
  List* scans = NIL;
  pg::call(gather_scan_states, top, &scans);
  std::unique_ptr<Connection> connection = connect_to_server(Patience::Later);
  if (!connection) return false;
  bool are_built = true;
  for (PlanState* scan : pg::elements<PlanState>(scans))
    are_built = as_offload_scan(scan)->prebuild(*connection) && are_built;
  recycle(std::move(connection));
  return are_built;
}

// Other extensions' hooks are passed by, so that they count no execution. pgaudit's check of
// privileges would crash without its own start.
void start_unobserved(QueryDesc* query) {
  const auto restore = [hook = std::exchange(ExecutorCheckPerms_hook, nullptr)] {
    ExecutorCheckPerms_hook = hook;
  };
  try {
    pg::call(standard_ExecutorStart, query, EXEC_FLAG_EXPLAIN_ONLY);
  } catch (...) {
    restore();
    throw;
  }
  restore();
}

}  // namespace

bool prebuild_kernels(PlannedStmt* plan, const char* text, ParamListInfo parameters) {
  PlannedStmt without_jit = *plan;
  without_jit.jitFlags = 0;
  QueryDesc* query = pg::call(CreateQueryDesc, &without_jit, text, GetActiveSnapshot(), nullptr,
                              None_Receiver, parameters, nullptr, 0);
  start_unobserved(query);
  const auto end = [&] {
    pg::call(standard_ExecutorEnd, query);
    pg::call(FreeQueryDesc, query);
  };
  bool are_built = false;
  try {
    const pg::MemoryScope scope(query->estate->es_query_cxt);
    are_built = request_builds(query->planstate);
  } catch (const DeviceError&) {
    end();
    throw;
  }
  end();
  return are_built;
}

}  // namespace offload
