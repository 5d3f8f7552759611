#include "server/service/journal.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <set>
#include <utility>

#include "server/service/log.h"

namespace offload::journal {
namespace {

constexpr uint32_t kMaxCrashes = 3;
constexpr int64_t kMemoryNs = 3600'000'000'000;
constexpr int64_t kStuckNs = 120'000'000'000;

Ledger* opened = nullptr;
int64_t started_at = 0;
std::atomic<int64_t> last_launch_end_ns;
std::mutex text_mutex;
std::mutex suspects_mutex;

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool is_convicted(const Ledger::Suspect& suspect) {
  return suspect.crashes >= kMaxCrashes && now_ns() - suspect.last_crash_ns < kMemoryNs;
}

// Returns whether the program is now set aside.
bool accuse(uint64_t program, uint32_t crashes) {
  const std::lock_guard lock(suspects_mutex);
  auto* suspect = std::ranges::find(opened->suspects, program, &Ledger::Suspect::program);
  if (suspect == opened->suspects.end())
    suspect = std::ranges::min_element(opened->suspects, {}, &Ledger::Suspect::last_crash_ns);
  const bool is_repeat =
      suspect->program == program && now_ns() - suspect->last_crash_ns < kMemoryNs;
  *suspect = {program, now_ns(), is_repeat ? suspect->crashes + crashes : crashes};
  return is_convicted(*suspect);
}

}  // namespace

void open(Ledger& ledger) {
  opened = &ledger;
  started_at = std::time(nullptr);
  if (ledger.starts++ == 0) ledger.reset_at = started_at;
  std::set<uint64_t> programs;
  for (Ledger::Launch& launch : ledger.launches) {
    programs.insert(launch.program.exchange(0));
    launch.since_ns = 0;
  }
  programs.erase(0);
  if (!std::exchange(ledger.has_crashed, false)) programs.clear();
  for (const uint64_t program : programs) {
    if (accuse(program, 1))
      log_line("setting aside for an hour a kernel that was running at each of several crashes");
  }
  for (Ledger::DeviceTallies& device : ledger.devices)
    device.counts[static_cast<size_t>(Tally::ServerLost)] += device.open_scans.exchange(0);
}

Ledger& ledger() { return *opened; }

void note_error(const std::string& text) {
  log_line(text);
  keep_error(text);
}

void keep_error(const std::string& text) {
  const std::lock_guard lock(text_mutex);
  opened->set_last_error(text);
}

void describe(ServerStatus& status) {
  const std::scoped_lock lock(text_mutex, suspects_mutex);
  status.started_at = started_at;
  status.restarts = opened->starts - 1;
  status.evictions = opened->evictions;
  status.kernels_set_aside = std::ranges::count_if(opened->suspects, is_convicted);
  status.last_error = opened->last_error.data();
  status.last_error_at = opened->last_error_at;
  status.reset_at = opened->reset_at;
  status.ms_since_launch = (now_ns() - last_launch_end_ns) / 1'000'000;
}

void reset_stats() {
  const std::lock_guard lock(text_mutex);
  for (Ledger::DeviceTallies& device : opened->devices) {
    for (std::atomic<uint64_t>& count : device.counts) count = 0;
  }
  opened->reset_at = std::time(nullptr);
}

bool beat() {
  ++opened->heartbeats;
  return std::ranges::none_of(opened->launches, [](const Ledger::Launch& launch) {
    const int64_t since = launch.since_ns;
    return launch.program != 0 && since != 0 && now_ns() - since > kStuckNs;
  });
}

void set_aside(uint64_t program) { accuse(program, kMaxCrashes); }

bool is_set_aside(uint64_t program) {
  const std::lock_guard lock(suspects_mutex);
  return std::ranges::any_of(opened->suspects, [&](const Ledger::Suspect& one) {
    return one.program == program && is_convicted(one);
  });
}

Running::Running(uint64_t program) {
  for (Ledger::Launch& launch : opened->launches) {
    if (uint64_t vacant = 0; !launch.program.compare_exchange_strong(vacant, program)) continue;
    launch.since_ns = now_ns();
    slot_ = &launch;
    return;
  }
}

Running::~Running() {
  last_launch_end_ns = now_ns();
  if (slot_ == nullptr) return;
  slot_->since_ns = 0;
  slot_->program = 0;
}

}  // namespace offload::journal
