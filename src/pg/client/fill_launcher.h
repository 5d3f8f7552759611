// Starts the background worker that makes columns resident.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/posix.h"
#include "common/stopwatch.h"

struct BackgroundWorkerHandle;

namespace offload {

// With a database's name, the worker first queues that one's tables of pg_offload.resident_tables.
// Returns null if no slot is free.
BackgroundWorkerHandle* start_fill_worker(const std::string& database = "");

// Takes the lock that elects the fill worker. Only the worker that holds it does anything.
Descriptor take_fill_office();
bool is_filling_in_background();

// The supervisor's part in starting fill workers.
class FillLauncher {
 public:
  // Starts a worker if none runs, and fills wait or it is time to look after the pinned tables.
  void poll(bool has_fills);
  void note_reload() { since_pinning_.reset(); }

 private:
  bool is_last_running();

  BackgroundWorkerHandle* last_ = nullptr;
  std::deque<std::string> pinned_databases_;
  std::optional<Stopwatch> since_pinning_;
};

}  // namespace offload
