#include "pg/nodes/runs.h"

#include <utility>

#include "pg/compat/base.h"

extern "C" {
#include <executor/executor.h>
}

namespace offload {
namespace {

ExecutorRun_hook_type next_run_hook = nullptr;

// The rest of the parameters depend on the version. An error leaves the failed run's number, which
// makes the outer run seem a new one.
template <typename... Rest>
void number_run(QueryDesc* query, Rest... rest) {
  static uint64_t runs = 0;
  const uint64_t outer = std::exchange(current_run, ++runs);
  (next_run_hook != nullptr ? next_run_hook : standard_ExecutorRun)(query, rest...);
  current_run = outer;
}

}  // namespace

void install_run_hook() {
  next_run_hook = ExecutorRun_hook;
  ExecutorRun_hook = number_run;
}

}  // namespace offload
