#include "pg/client/fill_launcher.h"

#include <algorithm>

#include "pg/client/runtime_folder.h"
#include "pg/client/server.h"
#include "pg/compat/border.h"
#include "pg/compat/settings.h"

extern "C" {
#include <postmaster/bgworker.h>
}

namespace offload {
namespace {

constexpr uint64_t kPinningPeriodNs = 30'000'000'000;

}  // namespace

BackgroundWorkerHandle* start_fill_worker(const std::string& database) {
  BackgroundWorker worker = describe_worker("pg_offload fill", "pg_offload_fill_main");
  worker.bgw_flags |= BGWORKER_BACKEND_DATABASE_CONNECTION;
  strlcpy(worker.bgw_extra, database.c_str(), sizeof worker.bgw_extra);
  return start_worker(worker);
}

Descriptor take_fill_office() {
  Descriptor file = open_cluster_file("fill");
  return file && try_to_lock(file) ? std::move(file) : Descriptor();
}

bool is_filling_in_background() { return is_locked(open_cluster_file("fill")); }

bool FillLauncher::is_last_running() {
  pid_t pid = 0;
  if (last_ != nullptr && pg::call(GetBackgroundWorkerPid, last_, &pid) == BGWH_STOPPED)
    pfree(std::exchange(last_, nullptr));
  return last_ != nullptr;
}

void FillLauncher::poll(bool has_fills) {
  if (pinned_databases_.empty() &&
      (!since_pinning_ || since_pinning_->nanoseconds() > kPinningPeriodNs)) {
    since_pinning_.emplace();
    for (const settings::ResidentTable& table : settings::resident_tables()) {
      if (std::ranges::count(pinned_databases_, table.database) == 0)
        pinned_databases_.push_back(table.database);
    }
  }
  if ((!has_fills && pinned_databases_.empty()) || is_last_running() || is_filling_in_background())
    return;
  last_ = start_fill_worker(pinned_databases_.empty() ? "" : pinned_databases_.front());
  if (last_ != nullptr && !pinned_databases_.empty()) pinned_databases_.pop_front();
}

}  // namespace offload
