#include "pg/client/crowd.h"

#include <algorithm>
#include <span>
#include <thread>

#include "pg/compat/border.h"
#include "pg/compat/versions.h"

extern "C" {
#include <miscadmin.h>
#include <storage/proc.h>
}

namespace offload {
namespace {

unsigned most_others_waiting = 0;

// Clients' backends come first in the array, before any kind of worker.
unsigned others_waiting() {
  const uint32 event = pg::call(pg::device_wait_event);
  return std::ranges::count(std::span(ProcGlobal->allProcs, MaxConnections), event,
                            &PGPROC::wait_event_info);
}

}  // namespace

void count_crowd() { most_others_waiting = std::max(most_others_waiting, others_waiting()); }

bool is_crowded() { return others_waiting() != 0; }

unsigned largest_crowd() { return 1 + most_others_waiting; }

void forget_crowd() { most_others_waiting = 0; }

unsigned host_cores() {
  static const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
  return cores;
}

}  // namespace offload
