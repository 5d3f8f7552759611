#include "server/service/fill_queue.h"

#include <algorithm>

#include "server/service/journal.h"

namespace offload {
namespace {

// No worker may ever come for the waiting fills.
constexpr size_t kMaxWaitingFills = 1 << 16;

}  // namespace

FillQueue& FillQueue::of_server() {
  static FillQueue queue;
  return queue;
}

// A worker serves one database, so the fills of each stay together.
void FillQueue::add(std::vector<Fill> fills) {
  const std::lock_guard lock(mutex_);
  for (Fill& fill : fills) {
    const bool may_be_known = fill.segments.empty();
    if (waiting_.size() < kMaxWaitingFills &&
        !(may_be_known && std::ranges::count(waiting_, fill) != 0))
      waiting_.push_back(std::move(fill));
  }
  waiting_.sort([](const Fill& left, const Fill& right) {
    return std::pair(left.reason, left.database) < std::pair(right.reason, right.database);
  });
  journal::ledger().has_fills = !waiting_.empty();
}

std::optional<Fill> FillQueue::take(uint32_t database) {
  const std::lock_guard lock(mutex_);
  if (const uint32_t unreached = std::exchange(unreached_database_, 0);
      unreached != 0 && database == 0)
    std::erase_if(waiting_, [&](const Fill& fill) { return fill.database == unreached; });
  journal::ledger().has_fills = !waiting_.empty();
  if (waiting_.empty() || (database != 0 && waiting_.front().database != database))
    return std::nullopt;
  Fill fill = std::move(waiting_.front());
  waiting_.pop_front();
  if (database == 0) unreached_database_ = fill.database;
  journal::ledger().has_fills = !waiting_.empty();
  return fill;
}

bool FillQueue::has(FillReason reason) {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(waiting_, reason, &Fill::reason) != 0 ||
         std::ranges::any_of(
             running_, [&](const auto& entry) { return entry.second.second.reason == reason; });
}

void FillQueue::note_progress(const void* reporter, FillProgress progress) {
  const std::lock_guard lock(mutex_);
  const int32_t pid = progress.pid;
  running_.erase(pid);
  if (progress.database == unreached_database_) unreached_database_ = 0;
  if (progress.pages_done < progress.pages_total) running_[pid] = {reporter, std::move(progress)};
}

void FillQueue::forget(const void* reporter) {
  const std::lock_guard lock(mutex_);
  std::erase_if(running_, [&](const auto& entry) { return entry.second.first == reporter; });
}

std::vector<FillProgress> FillQueue::list() {
  const std::lock_guard lock(mutex_);
  std::vector<FillProgress> all;
  for (const auto& [pid, running] : running_) all.push_back(running.second);
  for (const Fill& fill : waiting_)
    all.push_back({0, fill.reason, fill.device, fill.database, fill.relation});
  return all;
}

}  // namespace offload
