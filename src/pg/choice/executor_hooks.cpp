// Gives each statement that has a carrier its Execution, which lasts as long as the executor's
// state.
#include <map>

#include "pg/choice/execution.h"
#include "pg/compat/memory.h"

extern "C" {
#include <executor/executor.h>
#include <executor/instrument.h>
}

namespace offload {
namespace {

ExecutorStart_hook_type next_start = nullptr;
ExecutorRun_hook_type next_run = nullptr;
ExecutorEnd_hook_type next_end = nullptr;

struct OpenExecution {
  OpenExecution(QueryDesc* started, const Carrier& carrier)
      : query(started), execution(started->plannedstmt, carrier, started->params) {
    all[query] = this;
  }
  OpenExecution(const OpenExecution&) = delete;
  OpenExecution& operator=(const OpenExecution&) = delete;
  ~OpenExecution() {
    if (of(query) == &execution) all.erase(query);
  }

  static Execution* of(const QueryDesc* query) {
    const auto found = all.find(query);
    return found == all.end() ? nullptr : &found->second->execution;
  }

  static inline std::map<const QueryDesc*, OpenExecution*> all;
  QueryDesc* query;
  Execution execution;
};

// None of the hooks below has an object with a destructor, so errors pass through them.
void start_executor(QueryDesc* query, int flags) {
  const ExecutorStart_hook_type start = next_start != nullptr ? next_start : standard_ExecutorStart;
  const std::optional<Carrier> carrier = Carrier::of(query->plannedstmt);
  if (!carrier) return start(query, flags);

  const bool will_run = (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0;
  MemoryContext memory =
      AllocSetContextCreate(CurrentMemoryContext, "pg_offload execution", ALLOCSET_SMALL_SIZES);
  Execution* execution = pg::enter([&] {
    const pg::MemoryScope scope(memory);
    return &pg::make_owned_by_context<OpenExecution>(query, *carrier)->execution;
  });
  query->plannedstmt = execution->statement();
  start(query, flags);
  MemoryContextSetParent(memory, query->estate->es_query_cxt);
  if (will_run)
    pg::enter([&] { execution->begin((query->instrument_options & INSTRUMENT_TIMER) != 0); });
  execution->clock().stop();
}

// The rest of the parameters depend on the hook and on the version.
template <typename... Rest>
void time_call(void (*step)(QueryDesc*, Rest...), QueryDesc* query, Rest... rest) {
  Execution* execution = OpenExecution::of(query);
  if (execution != nullptr) execution->clock().start();
  step(query, rest...);
  if (execution != nullptr) execution->clock().stop();
}

template <typename... Rest>
void run_executor(QueryDesc* query, Rest... rest) {
  time_call(next_run != nullptr ? next_run : standard_ExecutorRun, query, rest...);
}

void end_executor(QueryDesc* query) {
  PlannedStmt* stock = query->plannedstmt;
  if (Execution* execution = OpenExecution::of(query)) {
    stock = execution->stock();
    pg::enter([&] { execution->end(); });
  }
  (next_end != nullptr ? next_end : standard_ExecutorEnd)(query);
  query->plannedstmt = stock;
}

}  // namespace

void install_executor_hooks() {
  register_carrier_node();
  next_start = std::exchange(ExecutorStart_hook, start_executor);
  next_run = ExecutorRun_hook;
  ExecutorRun_hook = run_executor;
  next_end = std::exchange(ExecutorEnd_hook, end_executor);
}

}  // namespace offload
